"""Whole slides: find the monolayer at low resolution, then stream its tiles."""
