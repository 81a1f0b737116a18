"""Tests and intervals for one coefficient at a time, from a sparse pilot fit."""
