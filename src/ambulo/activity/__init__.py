"""What the person was doing: wear, posture, walking, steps, turns and tremor."""

from ambulo.core.interface import attach

__getattr__, __dir__, __all__ = attach(__name__, __file__)
