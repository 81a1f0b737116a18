"""A user's own data: reading it, selecting variables, and the scikit-learn estimators."""
