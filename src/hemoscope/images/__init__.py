"""Photos and slides as pixels."""
