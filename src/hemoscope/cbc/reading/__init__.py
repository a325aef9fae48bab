"""From files, frames and dicts as labs keep them to columns of numbers in fixed units."""
