"""The results of an analysis: their text, figures, page and files."""
