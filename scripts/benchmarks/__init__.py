"""The parts of benchmark.py. Each is a function without arguments that prints a few lines."""
