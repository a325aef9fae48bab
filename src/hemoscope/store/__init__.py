"""The case database and the original files beside it."""
