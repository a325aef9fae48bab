"""The classical and deep methods that a review of AI in leukemia diagnostics names, on one table."""
