"""The `hemoscope-lab` command."""
