"""Vertical ground reaction force under each foot, and the fewest sensors that give it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
