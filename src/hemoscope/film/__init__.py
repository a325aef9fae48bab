"""From the pixels of a film to its cells."""
