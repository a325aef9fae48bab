"""Cells that two photos both show, found from the pattern of the red cells alone."""

from hemoscope.film.repeats.marking import mark_repeats

__all__ = ["mark_repeats"]
