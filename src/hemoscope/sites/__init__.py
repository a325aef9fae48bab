"""Site profiles: what one lab's cells look like, and the models adjusted to them."""
