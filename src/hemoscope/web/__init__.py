"""The review workbench and the REST service."""
