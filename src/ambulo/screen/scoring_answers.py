"""Ties another tool's answers to a study's people, visits and conditions."""

import re
from collections.abc import Sequence

import polars as pl

from ambulo.core.errors import InputError
from ambulo.core.study import Occasion, Study
from ambulo.io.metadata.participants import WORDS
from ambulo.io.metadata.spelling import meaning, unpadded
from ambulo.io.predictions import Wanted
from ambulo.io.tabular.columns import plain
from ambulo.workflow import submission
from ambulo.workflow.submission import THRESHOLD

WANTED = Wanted(("p_pd",), ("predicted",), "subject, and p_pd or predicted")
_ANSWERS = {1.0: WORDS["group"]["pd"] + "|1(_0+)?|true|yes", 0.0: WORDS["group"]["control"] + "|0(_0+)?|false|no"}


def by_occasion(given: pl.DataFrame, study: Study, default: str) -> tuple[list[Occasion], dict[str, pl.DataFrame]]:
    """The occasions that are scored, and each method's rows about them.

    An occasion has a visit and a condition only where the table gives them. A row's `occasion` is its place in the
    list, and `predicted` is 1 for pd. Rows about people who are not scored, having no group, are dropped.
    """
    submission.require_filled(given, "subject")
    submission.check_probabilities(given, "p_pd")
    given = submission.with_empty(given, pl.String, "visit", "condition", "predicted", "repeat", "fold", "p_pd")
    by_visit, by_condition = (given[name].is_not_null().any() for name in ("visit", "condition"))
    known = sorted(
        {Occasion(e.subject, e.visit * by_visit, e.condition * by_condition) for e in (*study.known, *study.entries)}
    )
    found = _occasions([Occasion(*row) for row in given.select(Occasion._fields).fill_null("").rows()], known, study)
    subjects = set(study.subjects)
    places = {own: place for place, own in enumerate(own for own in known if own.subject in subjects)}
    given = given.with_columns(
        pl.DataFrame(found, dict.fromkeys(Occasion._fields, pl.String), orient="row"),
        occasion=pl.Series([places.get(own) for own in found], dtype=pl.Int64),
        predicted=pl.Series([_answer(word) for word in given["predicted"]], dtype=pl.Float64),
        p_pd=pl.col("p_pd").cast(pl.Float64),
        repeat=pl.col("repeat").fill_null(""),
    )
    return list(places), submission.by_method(given.drop_nulls("occasion"), default, [*Occasion._fields, "repeat"])


def _occasions(rows: Sequence[Occasion], known: Sequence[Occasion], study: Study) -> list[Occasion]:
    """A subject's zeros count, unless a spreadsheet took them and just one person fits without."""

    def exact(own: Occasion) -> tuple[str, ...]:
        return tuple(meaning(name, text) for name, text in own._asdict().items())

    def loose(own: Occasion) -> tuple[str, ...]:
        return tuple(map(unpadded, exact(own)))

    by_key = {loose(own): own for own in known} if len(set(map(loose, known))) == len(known) else {}
    by_key |= {exact(own): own for own in known}
    found = {row: by_key.get(exact(row)) or by_key.get(loose(row)) for row in rows}
    if unknown := [" ".join(filter(None, row)) for row, own in found.items() if own is None]:
        raise InputError(
            f"it names {len(unknown)} unknown people, visits or conditions, such as '{unknown[0]}'. {study.name} has "
            f"recordings of those like '{' '.join(filter(None, known[0]))}'. Correct the names, or delete those rows."
        )
    return [own for row in rows if (own := found[row])]


def _answer(word: str | None) -> float | None:
    if word is None:
        return None
    for answer, spellings in _ANSWERS.items():
        if re.fullmatch(spellings, plain(word)) and not word.startswith("-"):
            return answer
    raise InputError(f"predicted is '{word}' in a row. Write pd or control, or 1 or 0. A probability goes in p_pd.")


def notes(rows: pl.DataFrame) -> list[str]:
    """What stands in for a column that one method leaves empty."""
    if rows["p_pd"].is_null().all():
        return ["it gives no p_pd, so its AUROC and calibration are those of 0 and 1."]
    if rows["predicted"].is_null().all():
        return [f"it counts as saying pd where p_pd is {THRESHOLD} or more, as it has no column predicted."]
    return []
