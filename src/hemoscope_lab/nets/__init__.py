"""The shipped networks and their export."""
