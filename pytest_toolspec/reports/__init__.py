"""The results of a run, and their report formats."""
