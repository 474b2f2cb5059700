"""Wearable motion sensors in Parkinson's disease. Research software, not a medical device."""

from ambulo.core.interface import attach

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = attach(__name__, __file__)
