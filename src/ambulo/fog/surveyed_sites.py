"""Chooses one sensor for all that a survey saw: a study to train or test on, or the start of a stream."""

from collections.abc import Sequence

from ambulo.core.errors import UnusableError
from ambulo.core.recording import SITES, check_sites
from ambulo.fog.sites import LEG, SHIPPED, not_shipped, site_of, stand_ins
from ambulo.models.model import Model, ModelLike, load_model
from ambulo.workflow.loading import Survey


def _best_site(found: Survey, candidates: Sequence[str]) -> str | None:
    """The candidate that is live most often, and the earliest of equals."""
    present = [site for site in candidates if site in found.sites]
    return max(present, key=lambda site: found.live[f"{site}_acc"], default=None)


def training_sites(found: Survey, sites: Sequence[str] | None) -> tuple[str, ...]:
    """Those named; for `all`, those that most recordings have; by default the best, a shipped one if there is any."""
    if sites and list(sites) == ["all"]:
        return tuple(site for site in SITES if found.usual(f"{site}_acc"))
    if sites:
        return check_sites(sites)
    return (_best_site(found, list(SHIPPED)) or _best_site(found, SITES) or "lower_back",)


def cohort_sites(cohorts: Sequence[Survey]) -> list[str]:
    """One site for each cohort: a kind that all have, if there is any, and else each one's own best."""
    for kind in (LEG, ("lower_back",)):
        sites = [site for found in cohorts if (site := _best_site(found, kind))]
        if len(sites) == len(cohorts):
            return sites
    return [training_sites(found, None)[0] for found in cohorts]


def channels_in(found: Survey, channels: Sequence[str], site: str | None = None) -> tuple[str, ...]:
    """The names for a model's channels that are live most often among the surveyed recordings."""
    choices = {site_of(own): own for own in stand_ins(channels, site)}
    if site in choices and found.live[f"{site}_acc"]:
        return choices[site]
    return choices[_best_site(found, list(choices)) or next(iter(choices))]


def model_and_channels(found: Survey, model: ModelLike | None, site: str | None) -> tuple[Model, tuple[str, ...]]:
    """For a stream: the model, a shipped one if none is given, and the channels that it reads."""
    site = check_sites([site])[0] if site else None
    if model is None:
        site = site or _best_site(found, list(SHIPPED))
        if site is None or site not in SHIPPED:
            raise UnusableError(not_shipped([site] if site else sorted(found.sites)))
        model = SHIPPED[site]
    model = load_model(model, "fog")
    return model, channels_in(found, model.channels, site)
