"""Runs an objective on one job, and carries its messages to the study."""
