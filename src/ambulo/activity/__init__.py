"""What the person was doing: wear, posture, walking, steps, turns and tremor."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
