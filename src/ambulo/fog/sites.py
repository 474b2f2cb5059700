"""Chooses the one site and model that serve a whole study."""

from collections.abc import Sequence

from ambulo.errors import InputError, UnusableError
from ambulo.evaluation.loading import Survey
from ambulo.learning.model import Model, ModelLike, load_model
from ambulo.recording import SITES, check_sites, kind_of, other_side

LEG = ("ankle_l", "ankle_r", "shank_l", "shank_r")
# The leg comes first: on both sets that have the two sites, it scores better than the back.
SHIPPED = {**dict.fromkeys(LEG, "fog-leg"), "lower_back": "fog-lower-back"}


def _alike(site: str) -> tuple[str, ...]:
    """The sites that a one-sensor model also serves."""
    return tuple(dict.fromkeys((site, *LEG) if site in LEG else (site, other_side(site))))


def best_site(found: Survey, candidates: Sequence[str]) -> str | None:
    """The candidate that is live most often, and the earliest of equals."""
    present = [site for site in candidates if site in found.sites]
    return max(present, key=lambda site: found.live[f"{site}_acc"], default=None)


def training_sites(found: Survey, sites: Sequence[str] | None) -> tuple[str, ...]:
    if sites and list(sites) == ["all"]:
        return tuple(site for site in SITES if found.usual(f"{site}_acc"))
    if sites:
        return check_sites(sites)
    return (best_site(found, list(SHIPPED)) or best_site(found, SITES) or "lower_back",)


def channels_in(found: Survey, channels: Sequence[str], site: str | None = None) -> tuple[str, ...]:
    """The study's names for a model's channels. One sensor may be stood in for by its like, such as the other leg."""
    sites = {name.rpartition("_")[0] for name in channels}
    if len(sites) > 1:
        return tuple(channels)
    alike = _alike(sites.pop())
    if site and site not in alike:
        raise InputError(f"The model serves {' or '.join(alike)}, not {site}. Change --site or --model.")
    chosen = site or best_site(found, alike) or alike[0]
    return tuple(f"{chosen}_{kind_of(name)}" for name in channels)


def serving(found: Survey, model: ModelLike | None, site: str | None) -> tuple[Model, tuple[str, ...]]:
    """The model, a shipped one if none is given, and the channels that it reads in this study."""
    site = check_sites([site])[0] if site else None
    if model is None:
        site = site or best_site(found, list(SHIPPED))
        if site is None or site not in SHIPPED:
            raise UnusableError(
                f"the shipped models need a sensor on the lower back, an ankle or a shank, not on "
                f"{site or ', '.join(sorted(found.sites))}. Train one for that site with `ambulo fog train`"
            )
        model = SHIPPED[site]
    model = load_model(model, "fog")
    return model, channels_in(found, model.channels, site)
