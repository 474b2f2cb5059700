"""Ratings from ELAN's files and from plain tables. A recording that one names is judged throughout."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ambulo.core.errors import InputError
from ambulo.core.intervals import bounds
from ambulo.core.study import Entry
from ambulo.io.metadata.eaf import ELANS_FIRST_TIER
from ambulo.io.metadata.elan_export import OUR_TIER, tiers_in_header
from ambulo.io.metadata.label_files import label_rows, may_be_unchecked
from ambulo.io.metadata.label_words import FREEZE, REMARKS, check_fog_word, rows_that_count, verdict
from ambulo.io.metadata.labels import with_spans
from ambulo.io.metadata.ratings import ALL_TIME, Rating
from ambulo.io.metadata.sheets import TextRow, sheet_text
from ambulo.io.tabular.columns import plain

NOBODYS_TIER = rf"{OUR_TIER}|default|raters?|labels?|events?|episodes?|annotations?|freezes|{FREEZE}"
"""Such a name does not say who the rater is."""


def table_rows(file: Path, fog_word: str | None) -> list[TextRow]:
    """As `label_rows` gives them. Where an export has a column for each tier, the empty ones are there too."""
    rows = label_rows(file, fog_word)
    check_fog_word([row for row in rows if row.get("tier") != OUR_TIER], fog_word)
    tiers = [] if file.suffix.lower() == ".eaf" else tiers_in_header(sheet_text(file))
    exported = [{"elan_file": name} for name in dict.fromkeys(row["elan_file"] for row in rows if "elan_file" in row)]
    return [*rows, *(own | {"tier": tier, "label": ""} for own in exported or [{}] for tier in tiers)]


def ratings_in(
    file: Path, entry: Entry, rows: Sequence[TextRow], raters: set[str], fog_word: str | None
) -> list[Rating]:
    """Of one recording, from its rows in the file. `raters` are the tiers with freezes in any recording."""
    lists_episodes = any("fog_model" in row or "mean_p_fog" in row for row in rows)
    if any(row.get("fog_model", "").endswith("(calibrated)") for row in rows):
        raise InputError(
            "its episodes come from --calibrate, so nothing shows which a rater has checked. Keep just the recordings "
            "that were checked, and delete the columns fog_model and mean_p_fog."
        )
    ours, ratings = lists_episodes or may_be_unchecked(file, rows), []
    for rater, theirs in _by_rater(entry, rows, set() if ours else raters, fog_word).items():
        spans = with_spans(entry, theirs, fog_word)
        rating = Rating.of(rater, entry.name, ALL_TIME, bounds(spans.freezes_s or ()), bounds(spans.unsure_s))
        ratings.append(replace(rating, may_be_unchecked=ours, lists_episodes=lists_episodes))
    return ratings


def _by_rater(
    entry: Entry, rows: Sequence[TextRow], raters: set[str], fog_word: str | None
) -> dict[str, list[TextRow]]:
    """Raters' tiers take the place of ours."""
    theirs = _raters_tiers(entry, rows, raters, fog_word)
    if not theirs:
        annotated = [row for row in rows if _is_annotation(row)]
        # An export that shows its empty tiers leaves no doubt whether a rater's is among them.
        counted = rows_that_count(entry.name, annotated, raters if annotated == rows else set(), fog_word)
        users_word = {"label": fog_word.split(",")[0]} if fog_word else {}
        theirs = {"": [row | users_word if row["label"] == "freeze" else row for row in counted]}
    by_rater: dict[str, list[TextRow]] = defaultdict(list)
    for tier, own in theirs.items():
        unnamed = len(theirs) == 1 and re.fullmatch(NOBODYS_TIER, plain(tier))
        for row in own:
            by_rater[row.get("rater", "" if unnamed else tier)].append(row)
    return by_rater or {"": []}


def _raters_tiers(
    entry: Entry, rows: Sequence[TextRow], raters: set[str], fog_word: str | None
) -> dict[str, list[TextRow]]:
    """Those that speak of freezing. An empty one says that there is none."""
    tiers: dict[str, list[TextRow]] = defaultdict(list)
    for row in rows:
        if (tier := row.get("tier", "")) != OUR_TIER and not re.fullmatch(REMARKS, plain(tier)):
            tiers[tier].append(row)
    empty = {tier for tier, own in tiers.items() if not any(map(_is_annotation, own))}
    theirs = {tier for tier, own in tiers.items() if not tier or any(_rates(row, fog_word) for row in own)}
    of_other_things = tiers.keys() - theirs - empty
    for tier in empty - {ELANS_FIRST_TIER, ""}:
        if of_other_things and tier not in raters and not re.search("fog|freez|rater", tier, re.I):
            raise InputError(
                f"{entry.name} has the empty tier {tier}, which may or may not be a rater's. Delete it, or annotate "
                "any stretch of it with 'none'."
            )
        theirs.add(tier)
    return {tier: own for tier, own in tiers.items() if tier in theirs}


def _is_annotation(row: TextRow) -> bool:
    return "start_s" in row or bool(row["label"])


def _rates(row: TextRow, fog_word: str | None) -> bool:
    label = row["label"]
    return verdict(label, fog_word) == "freeze" or bool(label and verdict(label, None) in ("none", "unsure"))
