"""Drawing and typesetting the numbers of a study."""
