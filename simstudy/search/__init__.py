"""`challenge`: a search for the cell in which a method does worst."""
