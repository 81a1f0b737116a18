"""A whole report, put together as a page or for the terminal."""
