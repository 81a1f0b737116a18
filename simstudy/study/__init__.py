"""From a config to a plan, to fits, to the store."""
