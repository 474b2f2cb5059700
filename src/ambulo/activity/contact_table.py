"""The table of initial contacts, which every finder of steps returns."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ambulo.core.tables import Column, Schema

CONTACTS = Schema(
    "contacts",
    "an initial contact of a foot with the ground",
    (
        Column("time_s", float, "s", "When the foot touched the ground."),
        Column("side", str, "", "Which foot: l or r. Empty where the sensors cannot tell."),
        Column("site", str, "", "The sensor that timed the contact."),
        Column("toe_off_s", float, "s", "When that foot last left the ground before this contact."),
        Column("stride_length_m", float, "m", "The length of the stride that ends at this contact."),
    ),
)


def contact_table(
    time_s: np.ndarray,
    side: np.ndarray | Sequence[str | None] | str | None,
    site: np.ndarray | str,
    toe_off_s: np.ndarray | None = None,
    stride_length_m: np.ndarray | None = None,
) -> pl.DataFrame:
    """Build a table of `CONTACTS`, more quickly than its schema does. NaN and None become empty.

    Parameters
    ----------
    time_s : ndarray, shape (contacts,)
        Rising.
    side : array-like, shape (contacts,), or one value for all
        `l`, `r`, or where it is not known, None or an empty string.
    site : ndarray, shape (contacts,), or one value for all
    toe_off_s, stride_length_m : ndarray, shape (contacts,), optional
    """

    def words(values: np.ndarray | Sequence[str | None] | str | None) -> pl.Series:
        each = np.broadcast_to(np.asarray(values, object), len(time_s))
        return pl.Series([word or None for word in each.tolist()], dtype=pl.String)

    def numbers(values: np.ndarray | None) -> pl.Series:
        return pl.Series(np.full(len(time_s), np.nan if values is None else values, float), nan_to_null=True)

    columns = numbers(time_s), words(side), words(site), numbers(toe_off_s), numbers(stride_length_m)
    return pl.DataFrame(dict(zip(CONTACTS.types, columns, strict=True)))
