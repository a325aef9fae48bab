"""The `hemoscope` command: one module for each subcommand."""
