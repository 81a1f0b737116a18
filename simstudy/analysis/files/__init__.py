"""From the tables that a user has to the arguments of `select`."""
