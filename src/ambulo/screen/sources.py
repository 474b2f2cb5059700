"""What a method takes from each recording. A token source gives one row; the others give one for each window."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from ambulo.core.errors import InputError, UnusableError, require
from ambulo.core.recording import SITES, Recording, kind_of, measured_rows, sensor_of
from ambulo.models.graph import session
from ambulo.screen import features, named
from ambulo.screen.encoder.skeleton import WIDTH, on_skeleton
from ambulo.screen.features import RATE_HZ, WINDOW
from ambulo.screen.mounting import Mounting
from ambulo.signal.resample import check_rate, on_grid, windows
from ambulo.workflow.loading import Survey

MIN_RATE_HZ = 50
MAX_TASK_S = 1800
ENCODER_FILE = "encoder.onnx"
ENCODER_BATCH = 8  # Fewer windows spend their time on fetching weights, and more outgrow the processor's cache.
FRAME, FRAME_STEP, FREQUENCIES = 64, 32, 16
"""A spectrogram's frames and steps, in samples, and how many frequencies it keeps."""


@dataclass(frozen=True)
class Source:
    """A recipe that turns a recording into a method's input. It travels to workers, and keys their kept results."""

    kind: str
    """features, encoder, spectrogram, skeleton or signal."""
    channels: tuple[str, ...]
    legs: str = "unimts"
    per_sensor: bool = False
    """Whether the encoder sees each sensor on its own."""
    encoder: bytes = field(default=b"", repr=False)
    """An ONNX graph or, with `accelerated`, safetensors."""
    accelerated: tuple[str, str] | None = None
    """The precision and device, where the encoder runs in PyTorch."""
    mounting: Mounting = ()
    """What sensors with other stated axes are turned to."""
    named: bool = False
    """Whether the `named.MEASURES` follow each channel's features."""

    @property
    def pooled(self) -> bool:
        """Whether a recording's windows are pooled into one row."""
        return self.kind in ("features", "encoder")

    @property
    def slots(self) -> list[tuple[str, ...]]:
        """The channels behind each token of a task."""
        if self.kind == "features" or self.per_sensor:
            return [(channel,) for channel in self.channels]
        kinds = dict.fromkeys(map(kind_of, self.channels))
        return [tuple(channel for channel in self.channels if kind_of(channel) == kind) for kind in kinds]

    def extract(self, recording: Recording) -> tuple[np.ndarray, np.ndarray]:
        """Take the input from one recording. Raises UnusableError if it has none to give.

        Returns
        -------
        rows : ndarray, shape (1, slots, width) for tokens, and else (windows, ...)
            A slot without any window is NaN.
        counts : ndarray, shape (slots,) for tokens, and else (1,)
            How many windows went into each.
        """
        if len(recording) > MAX_TASK_S * recording.rate_hz:
            raise UnusableError(f"it is longer than the {MAX_TASK_S // 60} min that a clinical task may last")
        signals, reason = {}, "it has no unbroken 2 s of signal, which is the least that is needed"
        for channel in self.channels:
            try:
                signals[channel] = _signal(recording, channel)
            except UnusableError as error:
                reason = str(error)
        rows, counts = (self._features if self.kind == "features" else self._windowed)(recording.time_s, signals)
        if not counts.any():
            raise UnusableError(reason)
        if self.named:
            usable = {name: values for name, values in recording.channels.items() if name in signals}
            rows = np.dstack([rows, named.measure(replace(recording, channels=usable), self.channels)[None]])
        return rows, counts

    def _features(self, time_s: np.ndarray, signals: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        row, counts = np.full((1, len(self.channels), features.SIZE), np.nan, np.float32), np.zeros(len(self.channels))
        for channel, values in signals.items():
            if parts := [part for _, part in on_grid(time_s, values, RATE_HZ) if len(part) >= WINDOW]:
                slot = self.channels.index(channel)
                row[0, slot], counts[slot] = features.describe(parts), sum(map(len, parts)) / WINDOW
        return row, counts

    def _windowed(self, time_s: np.ndarray, signals: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        cut = self._cut(time_s, signals)
        valid = np.isfinite(cut).all(axis=(1, 3))
        cut[~np.broadcast_to(valid[:, None], cut.shape[:3])] = np.nan
        if self.kind != "encoder":
            cut = cut[valid.any(axis=1)]
            if self.kind == "signal":
                return cut.reshape(len(cut), WINDOW, 3 * len(self.channels)), np.array([len(cut)])
            rows = _spectrograms(cut) if self.kind == "spectrogram" else self._skeleton(cut, self.channels)
            return rows.astype(np.float16), np.array([len(rows)])
        row, counts = np.full((1, len(self.slots), WIDTH), np.nan, np.float32), np.zeros(len(self.slots))
        for slot, channels in enumerate(self.slots):
            columns = [self.channels.index(channel) for channel in channels]
            if (used := valid[:, columns].any(axis=1)).any():
                frames = self._skeleton(cut[used][:, :, columns], channels)
                row[0, slot], counts[slot] = self._embed(frames).mean(axis=0), used.sum()
        return row, counts

    def _cut(self, time_s: np.ndarray, signals: dict[str, np.ndarray]) -> np.ndarray:
        """Windows of shape (windows, WINDOW, channels, 3) on one grid, with NaN where a sensor has no samples."""
        cuts = [np.empty((0, WINDOW, len(self.channels), 3), np.float32)]
        for grid_s, _ in on_grid(time_s, np.zeros((len(time_s), 1), np.float32), RATE_HZ):
            stretch = np.full((len(grid_s), len(self.channels), 3), np.nan, np.float32)
            rows = slice(*np.searchsorted(time_s, [grid_s[0], grid_s[-1] + 1 / RATE_HZ]))
            for channel, values in signals.items():
                for own_s, part in on_grid(time_s[rows], values[rows], RATE_HZ):
                    first = round((own_s[0] - grid_s[0]) * RATE_HZ)
                    stretch[first : first + len(part), self.channels.index(channel)] = part[: len(grid_s) - first]
            cuts.append(windows(stretch, WINDOW, WINDOW))
        return np.concatenate(cuts)

    def _skeleton(self, cut: np.ndarray, channels: Sequence[str]) -> np.ndarray:
        return on_skeleton(cut, [sensor_of(channel) for channel in channels], self.legs)

    def _embed(self, frames: np.ndarray) -> np.ndarray:
        if self.accelerated:
            return _torch_encoder(self.encoder, *self.accelerated)(frames)
        return run_encoder(self.encoder, frames, ENCODER_BATCH)


def run_encoder(graph: bytes, rows: np.ndarray, batch: int) -> np.ndarray:
    """The embeddings that an ONNX graph gives, of shape (windows, width).

    Parameters
    ----------
    rows : ndarray, shape (windows, ...)
        Skeletons or spectrograms, which are run `batch` at a time.
    """
    batches = (rows[start : start + batch].astype(np.float32) for start in range(0, len(rows), batch))
    return np.concatenate([session(graph).run(None, {"windows": part})[0] for part in batches])


@lru_cache(maxsize=1)
def _torch_encoder(weights: bytes, precision: str, device: str) -> Callable[[np.ndarray], np.ndarray]:
    from ambulo.screen.encoder.export import torch_runner

    return torch_runner(weights, precision, device)


def _signal(recording: Recording, channel: str) -> np.ndarray:
    """Where a file has no free acceleration, it is the acceleration less its mean over the 2 s around each sample."""
    raw = f"{sensor_of(channel)}_acc"
    derived = kind_of(channel) == "freeacc" and channel not in recording.channels and raw in recording.channels
    values = recording.stack([raw if derived else channel])
    measured = measured_rows(values)
    if not measured.any():
        raise UnusableError(f"its {channel} is silent throughout")
    check_rate(recording.time_s[measured], MIN_RATE_HZ)
    if derived:
        totals = np.cumsum(np.vstack([np.zeros(4), np.column_stack([np.nan_to_num(values), measured])]), axis=0)
        first, last = (np.searchsorted(recording.time_s, recording.time_s + shift_s) for shift_s in (-1, 1))
        around = totals[last] - totals[first]
        values = (values - around[:, :3] / np.maximum(around[:, 3:], 1)).astype(np.float32)
    return values


def _spectrograms(cut: np.ndarray) -> np.ndarray:
    """Log power of shape (windows, 3 * channels, frames, frequencies), up to 25 Hz."""
    series = cut.reshape(len(cut), WINDOW, cut.shape[2] * 3).swapaxes(1, 2)
    frames = np.lib.stride_tricks.sliding_window_view(series, FRAME, axis=-1)[:, :, ::FRAME_STEP]
    return np.log(features.power_spectra(frames)[..., 1 : FREQUENCIES + 1] + features.FLOOR)


def usual_channels(found: Survey, sites: Sequence[str] | None, kinds: Sequence[str]) -> tuple[str, ...]:
    """Of these kinds, the channels that most recordings have. Acceleration yields free acceleration too."""
    channels = tuple(
        f"{site}_{kind}"
        for site in sites or SITES
        for kind in kinds
        if found.usual(f"{site}_{kind}") or (kind == "freeacc" and found.usual(f"{site}_acc"))
    )
    if absent := [site for site in sites or () if site not in map(sensor_of, channels)]:
        raise InputError(f"Most recordings have no {' or '.join(kinds)} at {absent[0]}. Change --sites.")
    return channels


def feature_source(found: Survey, sites: Sequence[str] | None) -> Source:
    """Spectral features of the usual channels. Free acceleration serves only where there is no raw one."""
    channels = usual_channels(found, sites, ("acc", "freeacc", "gyr"))
    return Source(
        "features", tuple(c for c in channels if kind_of(c) != "freeacc" or f"{sensor_of(c)}_acc" not in channels)
    )


def skeleton_channels(found: Survey, sites: Sequence[str] | None, kinds: str = "freeacc") -> tuple[str, ...]:
    """The usual channels that the encoder can take. Raises InputError if there are none, or no PyTorch."""
    channels = usual_channels(found, sites, ("freeacc", "acc", "gyr") if kinds == "all" else ("freeacc",))
    if not channels:
        raise InputError("The encoder needs acceleration, and this study has none. Use --set tokens=bands.")
    require("torch", "train")
    return channels
