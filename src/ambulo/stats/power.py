"""How many people a new study needs."""

from bisect import bisect_left

import numpy as np

MOST_PEOPLE = 10**9


def t_test_power(n: int, effect_size: float, groups: int) -> float:
    """Of the two-sided t test at 5%, with `n` in each of one or two groups."""
    from scipy import special

    freedom, shift = groups * (n - 1), effect_size * np.sqrt(n / groups)
    critical = special.stdtrit(freedom, 0.975)
    # The noncentral t gives NaN far out in a tail, where the probability is nil.
    return float(np.nansum(special.nctdtr(freedom, [shift, -shift], -critical)))


def _people(difference: float, sd: float, power: float, groups: int) -> int | None:
    if not (0 < sd < np.inf and 0 < abs(difference) < np.inf):
        return None
    effect_size = abs(difference) / sd
    if effect_size > 20:
        return 2
    sizes = range(2, int(min(MOST_PEOPLE, 10 + 100 / effect_size / effect_size)))
    place = bisect_left(sizes, power, key=lambda n: t_test_power(n, effect_size, groups))
    return sizes[place] if place < len(sizes) else None


def sd_interval(sd: float, freedom: float) -> tuple[float, float]:
    """The 95% interval of the SD of normal values, by the chi-squared distribution with these degrees of freedom."""
    from scipy import special

    low, high = sd * np.sqrt(freedom / special.chdtri(freedom, [0.025, 0.975]))
    return float(low), float(high)


def people_for_paired(difference: float, sd: float, power: float) -> int | None:
    """The fewest people with which a paired t test finds `difference`, where their differences have this `sd`.

    Two-sided at 5%, by the noncentral t distribution. None if the SD or the difference is 0 or not known.
    """
    return _people(difference, sd, power, groups=1)


def people_per_arm(difference: float, sd: float, power: float) -> int | None:
    """The fewest people in each of two arms with which a t test finds `difference`, with this `sd` within an arm.

    Two-sided at 5%, by the noncentral t distribution. None if the SD or the difference is 0 or not known.
    """
    return _people(difference, sd, power, groups=2)
