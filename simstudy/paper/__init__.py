"""The claims of the DCoCoLasso-FDP paper, each in a file with its measures and verdict."""
