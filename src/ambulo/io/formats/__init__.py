"""One module per format.

A file format has `NAME`, `recognises(file)` and `parse(file, options)`, which yields `Raw` blocks. Where each
sensor has its own clock, it has `sensors(file, options)` instead, which gives such blocks for each. One that opens
other files names them in `companions(path)`.
A data set's layout has `open_study(folder, options)`, which returns None for a folder that is not its own.
"""

from importlib import import_module
from types import ModuleType

from ambulo.io.tabular.text import TextFile

# Tried in order: those known by their suffix, then those known by their first lines, then any table.
FILE_FORMATS = (
    *("parquet", "c3d", "trc", "loggers", "apdm_h5", "bids"),
    *("kaggle", "weargait", "xsens", "apdm", "actigraph", "shimmer", "phone", "phyphox", "sensorlog"),
    *("geneactiv", "pads", "daphnet", "bxhc"),
    *("headerless", "table"),
)
LAYOUTS = ("folder", "kaggle", "weargait", "pads", "daphnet", "bxhc", "bids", "phone", "mocap", "file_per_person")


def module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")


def format_of(file: TextFile) -> ModuleType:
    return next(module(name) for name in FILE_FORMATS if module(name).recognises(file))
