"""Sentences made from a study's numbers, for the page, the terminal and a notebook alike."""
