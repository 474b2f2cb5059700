"""Checks a MATLAB file before SciPy sees it, since damage can crash that reader. By MathWorks' "MAT-File Format".

A file is a row of elements, each with its type and its size. An array is an element that holds further ones.
"""

import struct
import zlib
from collections.abc import Iterator
from math import prod
from typing import IO

from ambulo.core.errors import InputError

HEADER_BYTES, VERSION_5, PIECE_BYTES, MAX_DEPTH = 128, b"\0\1IM", 1 << 16, 32
ARRAY, COMPRESSED, VALUES = 14, 15, (*range(1, 8), 9, 12, 13, 16, 17, 18)  # Types of element.
CELL, STRUCT, TEXT_OR_NUMBERS, COMPLEX = 1, 2, (4, *range(6, 16)), 0x800  # Classes of array, and a flag.
BROKEN = "it is cut short or damaged. Copy it again, or save it again with -v7."


def check(source: IO[bytes], limit_bytes: int) -> None:
    """Raises InputError if it is too large, if a packed variable fails its checksum, or if another does not add up."""
    if source.read(HEADER_BYTES)[-len(VERSION_5) :] != VERSION_5:
        raise InputError("it is no MATLAB file of version 7 or earlier. Save it again with -v7.")
    total = 0
    while len(tag := source.read(8)) == 8:
        (kind, left), start = struct.unpack("<II", tag), source.tell()
        packed = zlib.decompressobj() if kind == COMPRESSED else None
        while left and (piece := source.read(min(left, PIECE_BYTES))):
            left, total = left - len(piece), total + len(packed.decompress(piece) if packed else piece)
            if total > limit_bytes:
                raise InputError(f"it unpacks to more than the limit of {limit_bytes >> 30} GB. Save less in it.")
        if left or (packed and not packed.eof):
            raise InputError(BROKEN)
        if not packed:
            end = source.tell()
            source.seek(start)
            _check_array(memoryview(source.read(end - start)), 0)


def _elements(content: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Each is padded to 8 bytes. One of up to 4 bytes shares those 8 with its type and its size."""
    at = 0
    while at < len(content):
        kind, size, start = *content[at : at + 8].cast("I"), at + 8
        if kind >> 16:
            kind, size, start = kind & 0xFFFF, kind >> 16, at + 4
        if start + size > len(content) or kind not in (ARRAY, *VALUES):
            raise InputError(BROKEN)
        yield kind, content[start : start + size]
        at = -(-(start + size) // 8) * 8


def _check_array(content: memoryview, depth: int) -> None:
    """It has flags, a shape and a name, and then as many values or arrays as those say."""
    (_, flags), (_, shape), _, *rest = _elements(content)
    word, count = flags.cast("I")[0], prod(shape.cast("I"))
    values = [own for kind, own in rest if kind != ARRAY]
    arrays = [own for kind, own in rest if kind == ARRAY]
    if word & 0xFF == STRUCT:
        name_bytes, names = values
        sound = len(arrays) == count * (len(names) // max(name_bytes.cast("I")[0], 1)) and count <= len(content)
    elif word & 0xFF == CELL:
        sound = len(arrays) == count and not values
    else:
        sound = word & 0xFF in TEXT_OR_NUMBERS and len(values) == 1 + bool(word & COMPLEX) and not arrays
        sound &= count <= len(content)
    if not sound or depth > MAX_DEPTH:
        raise InputError(BROKEN)
    for own in filter(len, arrays):
        _check_array(own, depth + 1)
