"""Screening reports from blood-film photos and blood counts."""
