"""Splits, statistics and the resumable runner."""
