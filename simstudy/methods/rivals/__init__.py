"""Other authors' methods, which docs/rivals.md describes with their tuning."""
