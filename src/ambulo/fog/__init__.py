"""Freezing of gait: detect it, forecast it and cue in real time."""

from ambulo.core.interface import attach

__getattr__, __dir__, __all__ = attach(__name__, __file__)
