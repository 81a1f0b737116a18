"""How studies and analyses alike show things: one style, one page and one progress bar."""
