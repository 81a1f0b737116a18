"""From stored fits to numbers with Monte Carlo errors."""
