"""Joins what neighbouring chunks found, so that a step, turn or tremor at their common edge is listed once."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ambulo.core.intervals import bounds, durations

REACH_S = 1.0


def pause_near(edge_s: float, contacts_s: np.ndarray) -> float:
    """The moment near a chunk's edge that is farthest from any contact.

    Two chunks may time a contact a little differently. Handing over here, they neither both list it nor both lose it.

    Parameters
    ----------
    contacts_s : ndarray, shape (contacts,)
        Rising.
    """
    near_s = np.r_[edge_s - REACH_S, contacts_s[abs(contacts_s - edge_s) < REACH_S], edge_s + REACH_S]
    widest = np.diff(near_s).argmax()
    return float(near_s[widest] + near_s[widest + 1]) / 2


def joined_turns(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One table from each chunk's turns that reach into its core, whole.

    Of a turn that outlasts a chunk's margin, the next chunk adds the rest, at the mean speed that it found.
    """
    if len(parts) == 1:
        return parts[0]
    turns = pl.concat(parts).sort("start_s")
    spans_s, angle_deg = bounds(turns), turns["angle_deg"].to_numpy()
    reached_s = np.maximum.accumulate(np.r_[-np.inf, spans_s[:, 1]])[:-1]
    new_s = np.maximum(spans_s, reached_s[:, None])
    goes_on = (spans_s[:, 0] < reached_s) & ((angle_deg * np.roll(angle_deg, 1) > 0) | (durations(new_s) == 0))
    return (
        turns.with_columns(
            start_s=new_s[:, 0], angle_deg=angle_deg * durations(new_s) / durations(spans_s), turn=np.cumsum(~goes_on)
        )
        .group_by("turn", maintain_order=True)
        .agg(pl.min("start_s"), pl.max("end_s"), pl.sum("angle_deg"), pl.max("peak_speed_deg_s"))
        .drop("turn")
    )


def joined_tremor(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One table from each sensor's tremor in each core. Rows that touch become one, with means weighted by time."""
    if len(parts) == 1:
        return parts[0]
    tremor, duration_s = pl.concat(parts), pl.col("end_s") - pl.col("start_s")

    def mean(values: pl.Expr) -> pl.Expr:
        known_s = duration_s.filter(values.is_not_null()).sum()
        return pl.when(known_s > 0).then((values * duration_s).sum() / known_s)

    apart = (pl.col("start_s") != pl.col("end_s").shift()).fill_null(True)
    return (
        tremor.sort("site", "start_s")
        .group_by("site", apart.cum_sum().alias("stretch"))
        .agg(
            pl.min("start_s"),
            pl.max("end_s"),
            rms_m_s2=mean(pl.col("rms_m_s2") ** 2).sqrt(),
            frequency_hz=mean(pl.col("frequency_hz")),
            at_rest=mean(pl.col("at_rest").cast(pl.Float64)) > 0.5,
        )
        .select(tremor.columns)
        .sort("start_s", "site")
    )
