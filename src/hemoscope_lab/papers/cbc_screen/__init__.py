"""Screening for anemia and leukemia from 14 values of the blood count, with synthetic training rows."""
