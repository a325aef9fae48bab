"""From what was seen on a film to counts, findings and one level."""
