"""A moving stage, filmed or live: which of its frames become the film's photos."""
