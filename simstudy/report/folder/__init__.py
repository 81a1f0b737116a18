"""The report's files in a run's folder: which are its own, and whether they are current."""
