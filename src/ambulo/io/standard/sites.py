"""Places each sensor on the body: by `--site-map`, then by its own name, then by `--site`."""

from collections.abc import Collection, Iterable

from ambulo.core.errors import InputError
from ambulo.core.recording import SCALARS, SITES, check_sites, kind_of, sensor_of
from ambulo.core.study import ReadOptions
from ambulo.io.tabular.columns import plain, site_named


def typed_site(name: str) -> str:
    """The site that a user means by a name such as `Left Ankle`. Raises InputError if it is none."""
    return check_sites([site_named(name) or name])[0]


def sites_of(sensors: Iterable[str], options: ReadOptions) -> dict[str, str]:
    """Each sensor's site, or its own name where that is not known. A sensor that is mapped to `none` is left out.

    `options.site` is for the one sensor whose site is not known, and is not used where that would be a guess.
    """
    mapped = {plain(theirs): ours.lower() != "none" and typed_site(ours) for theirs, ours in options.site_map.items()}
    sites = {sensor: site for sensor in sensors if (site := mapped.get(plain(sensor), site_named(sensor) or sensor))}
    unplaced = [sensor for sensor, site in sites.items() if site not in SITES]
    if options.site and (given := typed_site(options.site)) not in sites.values() and len(unplaced) == 1:
        sites[unplaced[0]] = given
    return sites


def channel_names(channels: Collection[str], options: ReadOptions) -> dict[str, str]:
    """Our name for each of a file's channels that is kept, as in `{"Lumbar_acc": "lower_back_acc"}`."""
    sites = sites_of({sensor_of(name) for name in channels if name not in SCALARS}, options)
    names: dict[str, str] = {}
    for theirs in channels:
        if theirs in SCALARS or sensor_of(theirs) in sites:
            ours = theirs if theirs in SCALARS else f"{sites[sensor_of(theirs)]}_{kind_of(theirs)}"
            if ours in names.values():
                raise InputError(f"two of its sensors would both be {ours}. Tell them apart with --site-map.")
            names[theirs] = ours
    return names
