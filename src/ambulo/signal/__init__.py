"""Resampling, filters, repairs, and virtual sensors from markers."""
