"""Intervals, resampling and features."""
