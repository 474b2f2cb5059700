"""Gait: what the person was doing, how they walked and turned, and tremor. It needs no model and no training."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
