"""Training, evaluation and paper reproductions for hemoscope."""
