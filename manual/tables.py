"""Which tables each command writes. Their columns come from the package's own declarations."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import open_tables

from ambulo.core.tables import IDENTITY, OCCASION, Column, Schema
from ambulo.fog import corrected_endpoints, held_out_episodes, rater_agreement
from ambulo.fog import prediction as fog_prediction
from ambulo.fog.operating_point_tested import OPERATING_POINTS
from ambulo.fog.session_cues import CUES
from ambulo.force import endpoints as force_endpoints
from ambulo.force import evaluation as force_evaluation
from ambulo.force import prediction as force_prediction
from ambulo.force import selection_result
from ambulo.gait import endpoints as gait_endpoints
from ambulo.gait import evaluation as gait_evaluation
from ambulo.screen import analysis_job as screen_job
from ambulo.screen import embedding, prediction_report
from ambulo.screen import evaluation as screen_evaluation
from ambulo.screen import prediction as screen_prediction
from ambulo.trials import tables as trial_tables
from ambulo.workflow import summaries
from ambulo.workflow.comparison import COMPARISON
from ambulo.workflow.coverage import COVERAGE


@dataclass(frozen=True)
class Table:
    """A written table, with every column that it can have. Most of those that it shares with `like` mean the same."""

    file: str
    row: str
    columns: tuple[Column, ...]
    note: str = ""
    like: "Table | None" = None


def table(schema: Schema, note: str = "", *, further: Iterable[Column] = (), like: Table | None = None) -> Table:
    """The table of a schema, and of any `further` columns that it has at times."""
    file = schema.name if "." in schema.name else f"{schema.name}.csv"
    return Table(file, schema.row, (*schema.columns, *further), note, like)


_OF_JOBS = (*corrected_endpoints.COLUMNS, *gait_endpoints.COLUMNS, *screen_job.COLUMNS, *force_endpoints.COLUMNS)
_CORRECTED = "Columns about raters, and those with `_automatic`, come with `--corrections`."
_SUMMARY = Table(
    "summary.csv",
    "a person, visit and condition",
    (*OCCASION, summaries.RECORDINGS, *_OF_JOBS, summaries.PROBLEMS),
    f"A job that was skipped has no columns. {_CORRECTED} The study's own columns follow, from `participants.csv` and "
    "`recordings.csv`.",
)
_BY_RECORDING = Table(
    "summary_by_recording.csv",
    "a recording",
    (*IDENTITY, *_OF_JOBS, summaries.PROBLEMS, summaries.measured_by_column("<job>")),
    "The further columns of `recordings.csv` follow.",
    _SUMMARY,
)
_OF_GAIT = tuple(table(schema) for schema in gait_endpoints.SCHEMAS)
_DICTIONARY = table(summaries.DICTIONARY)
_ANALYSIS = (
    _SUMMARY,
    _BY_RECORDING,
    table(summaries.SIDES, further=_OF_JOBS, like=_SUMMARY),
    table(COMPARISON),
    table(corrected_endpoints.EPISODES, "`origin` comes with `--corrections`."),
    table(open_tables.ELAN, "The cells are parted by tabs."),
    table(corrected_endpoints.HOURS, _CORRECTED),
    table(rater_agreement.AGREEMENT),
    table(rater_agreement.BY_RECORDING),
    table(CUES),
    *_OF_GAIT,
    table(force_endpoints.STEPS),
    _DICTIONARY,
)
_TOKENS = embedding.tokens_schema(1)
_ANY_TOKENS = replace(_TOKENS, columns=(*_TOKENS.columns[:-1], replace(_TOKENS.columns[-1], name="e<n>")))
_BY_METHOD = "`method` comes with `--method`."
_OWN_COLUMNS = "Any further column of the input is kept."
_LISTING = table(open_tables.RECORDINGS, f"{_OWN_COLUMNS} [Data](data.md#the-study-folder) has those that you can add.")
_PEOPLE = table(open_tables.PARTICIPANTS, _OWN_COLUMNS)
_SIGNALS = table(open_tables.SIGNALS)

WRITTEN: dict[tuple[str, ...], tuple[Table, ...]] = {
    ("analyze", "demo"): _ANALYSIS,
    ("trial",): (*map(table, trial_tables.SCHEMAS), table(open_tables.BASELINE), _DICTIONARY),
    ("gait evaluate",): (
        table(gait_evaluation.SCORES, _BY_METHOD, further=[gait_evaluation.METHOD]),
        table(gait_evaluation.PAIRS, _BY_METHOD, further=[gait_evaluation.METHOD]),
        *(own for own in _OF_GAIT if own.file != "summary_by_day.csv"),
    ),
    ("gait score",): (table(COVERAGE), *map(table, gait_evaluation.TABLES)),
    ("fog score", "screen score", "force score"): (table(COVERAGE),),
    ("fog predict",): (table(fog_prediction.PREDICTIONS),),
    ("fog evaluate",): (
        table(fog_prediction.HELD_OUT, further=[open_tables.COHORT]),
        table(held_out_episodes.EPISODES, further=[open_tables.COHORT]),
        table(OPERATING_POINTS),
    ),
    ("fog tune",): (table(open_tables.FOG_TRIALS),),
    ("screen predict",): (table(screen_prediction.PREDICTIONS), table(prediction_report.DRIVERS)),
    ("screen evaluate",): (table(screen_evaluation.HELD_OUT),),
    ("screen tune",): (table(open_tables.SCREEN_TRIALS),),
    ("screen embed",): (table(_ANY_TOKENS),),
    ("force predict",): (table(force_prediction.PREDICTIONS),),
    ("force evaluate",): (table(force_evaluation.PREDICTIONS),),
    ("force tune",): (table(open_tables.FORCE_TRIALS),),
    ("force sensors",): (table(selection_result.SETS), table(selection_result.WINNERS)),
    ("convert",): (_LISTING, _PEOPLE, _SIGNALS),
    ("index",): (_LISTING,),
    ("simulate",): (*map(table, open_tables.REFERENCES), _LISTING, _PEOPLE, _SIGNALS),
    ("fog stream",): (table(open_tables.SESSION, "It comes with `--record`.", like=_SIGNALS), _LISTING),
    ("export",): (table(open_tables.TEST_SAMPLES), table(open_tables.TEST_DECISIONS)),
}
"""By the commands that write them."""
WRITE_NO_TABLE = ("info", "fetch", "fog train", "screen train", "force train")
