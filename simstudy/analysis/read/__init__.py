"""From the files, tables and arrays that a user has to checked numbers."""
