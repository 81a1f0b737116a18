"""Summaries, tables, figures and the page, from stored results alone."""
