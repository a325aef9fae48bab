"""Figures of merit, as plain values that go into JSON."""
