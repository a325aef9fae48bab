"""Seeded drawings of blood films with known cells.

Everything is drawn in optical density, -ln(light / background), so that things which overlap add up.
Lengths are in red-cell diameters unless their name ends in `_px`.
"""
