"""Measurements of the shipped models, through the public API."""
