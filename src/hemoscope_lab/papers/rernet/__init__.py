"""ResNet50 features under a vote of three randomized networks."""
