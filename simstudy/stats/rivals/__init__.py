"""The estimators behind the rival methods, which docs/rivals.md describes."""
