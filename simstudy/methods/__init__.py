"""The method protocol, and the built-in methods as short compositions of `stats`."""
