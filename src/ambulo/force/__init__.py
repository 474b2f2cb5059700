"""Vertical ground reaction force under each foot, and the fewest sensors that give it."""

from ambulo.core.interface import attach

__getattr__, __dir__, __all__ = attach(__name__, __file__)
