"""Running a plan in supervised processes."""
