"""Whether the data are what they seem."""
