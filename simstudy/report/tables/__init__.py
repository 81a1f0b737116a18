"""A study's tables, and their Markdown and LaTeX."""
