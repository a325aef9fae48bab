"""Speed and memory of every feature, through Python, the command line and HTTP."""
