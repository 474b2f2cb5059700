"""The bytes of a C3D file, by the specification at c3d.org.

The header counts frames in 16 bits. Longer trials state their count elsewhere, in one of three ways, or not at all.
ezc3d stops at 65,535 frames in most of these, and takes a file that is cut short as whole, so it is not used.
"""

from math import ceil, prod
from pathlib import Path

import numpy as np

from ambulo.core.errors import InputError
from ambulo.io.packed import opened

BLOCK, MOST_IN_16_BITS = 512, 0xFFFF
INTEL, DEC, MIPS = 84, 85, 86


class C3d:
    """The parameters and frames of a file. Its length is the number of frames. Raises InputError if it is cut short."""

    def __init__(self, path: Path) -> None:
        with opened(path) as file:
            self._bytes = file.read()
        start = (self._bytes[0] - 1) * BLOCK if self._bytes[1:2] == b"P" else 0
        if not BLOCK <= start < len(self._bytes) - 4 or self._bytes[start + 3] not in (INTEL, DEC, MIPS):
            raise InputError("it is not a C3D file. Export it again.")
        self._processor = self._bytes[start + 3]
        self._order = ">" if self._processor == MIPS else "<"
        self._parameters = self._read_parameters(start + 4)
        header = np.frombuffer(self._bytes, self._order + "u2", 10).tolist()
        self._points, self._analogs, self.first_frame, self._last_frame = header[1:5]
        self._start, self._samples_per_frame = (header[8] - 1) * BLOCK, max(header[9], 1)
        self._scale, _, header_rate_hz = self._floats(12, 3).tolist()
        self.rate_hz = self.number("POINT:RATE") or header_rate_hz
        width = 4 * self._points + self._analogs
        if not self._points:
            raise InputError("it has no markers.")
        count = self._count_frames(width * (4 if self._scale < 0 else 2)) * width
        values = self._floats(self._start, count) if self._scale < 0 else self._integers(self._start, count)
        self._frames = values.reshape(-1, width)

    def __len__(self) -> int:
        return len(self._frames)

    def get(self, name: str) -> np.ndarray:
        """A parameter such as POINT:LABELS, in the reverse of the shape that the file states. Empty if it has none."""
        return self._parameters.get(name, np.empty(0))

    def listed(self, name: str) -> np.ndarray:
        """A parameter as a list, of shape (items,). One of over 255 items goes on in NAME2, NAME3 and so on."""
        parts = [self.get(name).ravel()]
        while (following := self.get(f"{name}{len(parts) + 1}")).size:
            parts.append(following.ravel())
        return np.concatenate(parts)

    def number(self, name: str) -> float:
        """0 if the file has none. Integers are counts, so they have no sign."""
        values = self.get(name).ravel()
        return 0 if not values.size else float(values[0]) if values.dtype.kind == "f" else int(values[0]) & 0xFFFF

    def markers(self) -> np.ndarray:
        """Of shape (markers, frames, 3), in the file's unit. NaN where a marker was not seen."""
        points = self._frames[:, : 4 * self._points].reshape(len(self), -1, 4).transpose(1, 0, 2)
        places = points[..., :3] * np.float64(1 if self._scale < 0 else self._scale)
        places[(points[..., 3] < 0) | ~places.any(axis=2)] = np.nan
        return places

    @property
    def analog_channels(self) -> int:
        """How many there are, whatever their rate."""
        return self._analogs // self._samples_per_frame

    def analog(self, channels: np.ndarray) -> np.ndarray:
        """Analog signals, with their offsets and scales applied.

        Parameters
        ----------
        channels : ndarray of int, shape (channels,)
            Counted from 0.

        Returns
        -------
        ndarray, shape (channels, samples)
            At the analog rate, in each channel's own unit.
        """
        values = self._frames[:, 4 * self._points :].reshape(len(self), -1, self.analog_channels)[..., channels]
        offsets, scales = (self.listed(f"ANALOG:{name}") for name in ("OFFSET", "SCALE"))
        if "UNSIGNED" in self.get("ANALOG:FORMAT").ravel().tolist():
            values, offsets = (a.astype("u2") if a.dtype.kind == "i" else a for a in (values, offsets))
        values = values.reshape(-1, len(channels)).astype(float) - (offsets[channels] if offsets.size else 0)
        return (values * (scales[channels] if scales.size else 1) * (self.number("ANALOG:GEN_SCALE") or 1)).T

    def _integers(self, start: int, count: int) -> np.ndarray:
        return np.frombuffer(self._bytes, self._order + "i2", count, start)

    def _floats(self, start: int, count: int) -> np.ndarray:
        if self._processor != DEC:
            return np.frombuffer(self._bytes, self._order + "f4", count, start)
        # DEC's floats have their two halves the other way round, and an exponent that is 2 higher.
        return self._integers(start, 2 * count).reshape(-1, 2)[:, ::-1].copy().view("<f4").ravel() / 4

    def _read_parameters(self, at: int) -> dict[str, np.ndarray]:
        groups, found = dict[int, str](), list[tuple[int, str, np.ndarray]]()
        while True:
            length, group = np.frombuffer(self._bytes, "i1", 2, at).tolist()
            if not length or not group:
                break
            link = at + 2 + abs(length)  # A negative length marks a locked parameter.
            name, step = self._bytes[at + 2 : link].decode("latin-1").upper(), int(self._integers(link, 1)[0]) & 0xFFFF
            if group < 0:
                groups[-group] = name
            else:
                found.append((group, name, self._read_value(link + 2)))
            if not step:
                break
            at = link + step
        return {f"{groups.get(group)}:{name}": value for group, name, value in found}

    def _read_value(self, at: int) -> np.ndarray:
        kind, start = self._bytes[at], at + 2 + self._bytes[at + 1]
        shape = list(self._bytes[at + 2 : start])[::-1]
        if kind in (1, 2, 4):
            read = {2: self._integers, 4: self._floats}.get(kind)
            count = prod(shape)
            return (read(start, count) if read else np.frombuffer(self._bytes, "u1", count, start)).reshape(shape)
        text = np.frombuffer(self._bytes, "u1", prod(shape), start).tobytes().decode("latin-1")
        width = max(shape[-1] if shape else 1, 1)
        return np.array([text[n : n + width].strip(" \0") for n in range(0, len(text), width)], str)

    def _field(self, name: str) -> int:
        """A frame's number in 32 bits, as two words with the lower first."""
        words = self.get(name).ravel()[:2]
        if words.dtype.kind == "i":
            words = words.astype("u2")
        return sum(int(word) << 16 * place for place, word in enumerate(words))

    def _count_frames(self, frame_bytes: int) -> int:
        rotations = (int(self.number("ROTATION:DATA_START")) - 1) * BLOCK if self.number("ROTATION:USED") else 0
        end = rotations if self._start < rotations < len(self._bytes) else len(self._bytes)
        held = max(end - self._start, 0) // frame_bytes
        stated = int(self.number("POINT:FRAMES")) or (self._last_frame - self.first_frame + 1) & 0xFFFF
        overflowed = MOST_IN_16_BITS in (stated, self._last_frame)
        first, last = (self._field(f"TRIAL:ACTUAL_{name}_FIELD") for name in ("START", "END"))
        # A trial that was cropped may keep its earlier long count, so one counts only where the short one ran out.
        long_counts = [
            count
            for count in (last - first + 1 if last else 0, int(self.number("POINT:LONG_FRAMES")))
            if count >= stated and (overflowed or (count - stated) % (MOST_IN_16_BITS + 1) == 0)
        ]
        count = max(long_counts, default=stated)
        if last and count == last - first + 1:
            self.first_frame = first
        if count <= MOST_IN_16_BITS and held > count and (overflowed or held - count > MOST_IN_16_BITS):
            # The count is stated nowhere. Zeros fill the last block.
            data = self._bytes[max(end - 2 * BLOCK, self._start) : end]
            filled = end - self._start - len(data) + len(data.rstrip(b"\0"))
            return int(np.clip(ceil(filled / frame_bytes), count, held))
        if held < count - 1:  # Some programs count one frame too many.
            raise InputError(f"it is cut short: it holds {held} of its {count} frames. Copy or export it again.")
        return min(count, held)
