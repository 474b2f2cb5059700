"""Task tokens for the paper's aggregator and baselines. The pretrained encoder is one source among several."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ambulo.models.methods import Context, setting
from ambulo.screen import features
from ambulo.screen.inputs import InputTable
from ambulo.screen.sources import Source, feature_source, skeleton_channels, usual_channels
from ambulo.workflow.loading import Survey


@dataclass(frozen=True)
class TokenSettings:
    """Where the tokens come from. Every method that takes tokens has these settings."""

    tokens: str = setting("auto", choices=("auto", "encoder", "random-encoder", "bands", "features"))
    """`auto` is the encoder where the study has acceleration, and band powers where it has none."""
    encoder: str = ""
    """The path of the UniMTS checkpoint; by default it comes from the Hugging Face hub."""
    legs: str = setting("unimts", choices=("unimts", "paper"))
    """Whose mapping of legs to joints is followed."""
    kinds: str = setting("freeacc", choices=("freeacc", "all"))
    """`all` also encodes raw acceleration and angular velocity."""
    per_sensor: bool = False
    """One token for each task and sensor, not one for each task."""
    precision: str = setting("float32", choices=("float32", "bfloat16"))


def source(found: Survey, sites: Sequence[str] | None, settings: TokenSettings, context: Context) -> Source:
    """What to take from each recording for these tokens: features, or the encoder's embeddings."""
    no_acceleration = settings.tokens == "auto" and not usual_channels(found, None, ["freeacc"])
    if settings.tokens in ("bands", "features") or no_acceleration:
        return feature_source(found, sites)
    channels = skeleton_channels(found, sites, settings.kinds)
    from ambulo.screen.encoder.export import acceleration

    accelerated, path = acceleration(settings.precision, context.device), Path(settings.encoder)
    origin = context.seed if settings.tokens == "random-encoder" else settings.encoder
    encoder = _encoder(origin, path.stat().st_mtime_ns if path.is_file() else 0, accelerated is None)
    return Source("encoder", channels, settings.legs, settings.per_sensor, encoder, accelerated)


@lru_cache(maxsize=2)
def _encoder(checkpoint_or_seed: str | int, modified_ns: int, as_graph: bool) -> bytes:
    """A seed gives random weights. `modified_ns` only keeps a changed checkpoint out of the cache."""
    from ambulo.models.loop import seeded
    from ambulo.models.weights import to_safetensors
    from ambulo.screen.encoder.export import encoder_graph
    from ambulo.screen.encoder.network import Encoder, load_encoder

    with seeded(checkpoint_or_seed if isinstance(checkpoint_or_seed, int) else 0):
        encoder = load_encoder(checkpoint_or_seed) if isinstance(checkpoint_or_seed, str) else Encoder().eval()
    return encoder_graph(encoder) if as_graph else to_safetensors(encoder)


def task_tokens(table: InputTable, settings: TokenSettings) -> np.ndarray:
    """Arrange the loaded values as the settings ask.

    Returns
    -------
    ndarray, shape (occasions, tokens, width)
        NaN for what is missing. A task's tokens are next to each other.
    """
    values = table.tokens
    if table.kind == "features":
        values = values if settings.tokens == "features" else values[..., : features.BAND_LEVELS]
        values = values if settings.per_sensor else features.by_extreme(values, table.channels)
    return values.reshape(len(values), values.shape[1] * (values.shape[2] if settings.per_sensor else 1), -1)
