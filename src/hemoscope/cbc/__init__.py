"""Blood counts: reading them, and screening them for anemia, leukemia and critical values."""
