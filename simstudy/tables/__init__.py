"""Reading a table from a file: one reader for data, repeats, sample sheets and designs."""
