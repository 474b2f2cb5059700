"""Screening: does this person move like someone with Parkinson's disease? A research score, not a diagnosis."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
