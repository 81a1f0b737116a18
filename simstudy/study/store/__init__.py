"""Keeping fits."""
