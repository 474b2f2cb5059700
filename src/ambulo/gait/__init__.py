"""Gait: what the person was doing, how they walked and turned, and tremor. It needs no model and no training."""

from ambulo.core.interface import attach

__getattr__, __dir__, __all__ = attach(__name__, __file__)
