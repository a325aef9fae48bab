"""Public data and what is composed from it."""
