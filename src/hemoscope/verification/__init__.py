"""How hemoscope does in one lab: against manual counts, against its reviewers, and from day to day."""
