"""Calibration, and the spike-and-slab posterior on the calibrated columns."""
