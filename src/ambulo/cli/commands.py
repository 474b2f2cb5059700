"""The commands that are not one job's."""

import json
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import ambulo
from ambulo.fog.commands import FalseCues, MaxCue
from ambulo.jobs import JOBS
from ambulo.workflow.command import App, finish, report
from ambulo.workflow.options import Data, Out, Seed, SiteMap, Sites, compute, options, site_pairs

app = App("Wearable motion sensors in Parkinson's disease. Research software, not a medical device.")
for job in JOBS:
    app.add_typer(import_module(f"ambulo.{job}.commands").app, name=job)


def _version(asked: bool) -> None:
    if asked:
        print(ambulo.__version__)
        raise typer.Exit


@app.callback()
def _root(version: Annotated[bool, Option("--version", callback=_version, help="Show the version.")] = False) -> None:
    pass


@app.with_groups()
def demo(out: Out = Path("ambulo-demo")) -> None:
    """Simulate a cohort and analyse it."""
    report(ambulo.demo(out), out / "report.html")


@app.with_groups(options, compute)
def analyze(
    path: Data,
    out: Out,
    model: Annotated[list[Path] | None, Option(metavar="MODEL", help="A trained model; one for each job.")] = None,
    compare: Annotated[
        list[str] | None, Option(metavar="condition|visit|task", help="Give paired differences; may be repeated.")
    ] = None,
    calibrate: Annotated[
        bool, Option("--calibrate", help="Learn freezing from the recordings that have labels, and measure the rest.")
    ] = False,
    corrections: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A rater's: from the review or ELAN, a table, or a folder; may be repeated."),
    ] = None,
    min_episode_s: Annotated[float, Option(help="The shortest freeze that counts.")] = 1.0,
    merge_gap_s: Annotated[float, Option(help="Freezes this close count as one.")] = 0.5,
    **shared: Any,
) -> None:
    """Recordings in; a report and its tables out."""
    rules = ambulo.fog.EpisodeRules(min_episode_s, merge_gap_s)
    found = ambulo.analyze(
        path,
        out,
        models=model or (),
        compare=compare,
        calibrate=calibrate,
        corrections=corrections or (),
        rules=rules,
        **shared,
    )
    report(found, out / "report.html")


@app.with_groups()
def trial(
    summary: Annotated[Path, Argument(metavar="SUMMARY", help="A summary.csv, or the folder that holds one.")],
    out: Out,
    endpoint: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="May be repeated. By default, every measure.")
    ] = None,
    retest: Annotated[tuple[str, str] | None, Option(metavar="A B", help="Reliability between two visits.")] = None,
    arm: Annotated[str | None, Option(metavar="COLUMN", help="Compare the parallel arms in this column.")] = None,
    baseline: Annotated[str | None, Option(metavar="VISIT", help="Adjust the later visits for this one.")] = None,
    covariate: Annotated[list[str] | None, Option(metavar="C", help="Adjust for it too; may be repeated.")] = None,
    compare: Annotated[
        list[str] | None, Option(metavar="condition|visit|task", help="A paired or crossover design.")
    ] = None,
    against: Annotated[list[str] | None, Option(metavar="COLUMN", help="Correlate with a clinical scale.")] = None,
    detect: Annotated[
        list[str] | None, Option(metavar="DIFFERENCE", help="People needed to find it. Or ENDPOINT=DIFFERENCE.")
    ] = None,
) -> None:
    """A summary in; reliability, effects, validity and sample sizes out."""
    found = ambulo.trial(
        summary,
        out,
        endpoint=endpoint,
        retest=retest,
        arm=arm,
        baseline=baseline,
        covariate=covariate,
        compare=compare,
        against=against,
        detect=detect,
    )
    report(found, out / "report.html")


@app.with_groups(options)
def info(path: Data, as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False, **shared: Any) -> None:
    """What was read, in which units, and what is wrong with it."""
    from ambulo.io.info import as_text

    found = ambulo.info(path, **shared)
    failures = [(failure["recording"], failure["reason"]) for failure in found["failures"]]
    finish(None, [json.dumps(found, indent=1) if as_json else as_text(found)], failures)


@app.with_groups(options)
def convert(path: Data, out: Out, **shared: Any) -> None:
    """Write any supported input as a study folder of Parquet files."""
    finish(out, [], ambulo.convert(path, out, **shared))


@app.with_groups()
def index(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder that holds the recordings.")],
    pattern: Annotated[str, Option(metavar="'{subject}_{task}.h5'", help="Also {visit}, {condition}, {site} and *.")],
    site_map: SiteMap = None,
) -> None:
    """Draft recordings.csv from the files' names."""
    rows = ambulo.index(folder, pattern, site_map=site_pairs(site_map))
    finish(folder / "recordings.csv", [f"{rows.height} files of {rows['subject'].n_unique()} people. Check the draft."])


@app.with_groups()
def fetch(
    name: Annotated[str, Argument(metavar="NAME", help="daphnet; for weargait, tdcsfog, pads and bxhc, the steps.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, the data set's name.")] = None,
    url: Annotated[str | None, Option(help="A mirror of the archive.")] = None,
) -> None:
    """Download a public data set, checksummed."""
    finish(ambulo.fetch(name, out or name, url=url), [])


@app.with_groups()
def export(
    model: Annotated[Path, Argument(metavar="MODEL", help="A freezing model: a folder, fog-lower-back or fog-leg.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, the model's name and -export.")] = None,
    kind: Annotated[str, Option("--format", metavar="onnx|c", help="One graph, or C for a microcontroller.")] = "onnx",
    full: Annotated[bool, Option("--full", help="In C, the full model in place of the small one.")] = False,
    rate_hz: Annotated[int, Option(help="The rate of the device's sensor. C takes any, and is tested at this.")] = 100,
    false_cues_per_h: FalseCues = None,
    max_cue_s: MaxCue = None,
) -> None:
    """All from raw samples to the cue, as an ONNX graph or as C, with test vectors."""
    from ambulo.fog.export import headline

    out = out or Path(f"{model.resolve().name}-export")
    about = ambulo.export(
        model, out, format=kind, full=full, rate_hz=rate_hz, false_cues_per_h=false_cues_per_h, max_cue_s=max_cue_s
    )
    finish(out, headline(about))


@app.with_groups()
def simulate(
    out: Out,
    subjects: Annotated[int, Option(metavar="N", help="Half have Parkinson's disease; in xsens, all.")] = 12,
    minutes: Annotated[float, Option(metavar="M", help="Of signal for each person and condition.")] = 2.0,
    visits: Annotated[int, Option(metavar="N", help="Symptoms grow from one to the next.")] = 1,
    daily_minutes: Annotated[float, Option(metavar="M", help="Of a further recording, of daily life.")] = 0.0,
    sites: Sites = None,
    layout: Annotated[str, Option("--format", metavar="study|weargait|xsens", help="The layout.")] = "study",
    seed: Seed = 0,
) -> None:
    """Write a simulated cohort with 13 sensors, forces and freezes."""
    ambulo.simulate(
        out,
        subjects=subjects,
        minutes=minutes,
        visits=visits,
        daily_minutes=daily_minutes,
        sites=sites,
        layout=layout,
        seed=seed,
    )
    finish(out, [])
