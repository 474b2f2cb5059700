"""Screening: does this person move like someone with Parkinson's disease? A research score, not a diagnosis."""

from ambulo.core.interface import attach

__getattr__, __dir__, __all__ = attach(__name__, __file__)
