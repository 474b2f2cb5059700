"""The options that commands share, and how results are printed."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand, TyperOption

import ambulo
from ambulo.arguments import as_list, as_names
from ambulo.errors import InputError

MAX_LISTED = 10
Data = Annotated[Path, Argument(metavar="PATH", help="A recording, a study folder, or a known data set's folder.")]
ManyData = Annotated[list[Path], Argument(metavar="PATH...", help="Studies to train on.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.")]
OutModel = Annotated[Path, Option(metavar="MODEL", help="The model folder to write.")]
OneMethod = Annotated[str | None, Option("--method", metavar="M", help="By default, the job's default method.")]
Methods = Annotated[list[str] | None, Option("--method", metavar="M", help="May be given several times.")]
Folds = Annotated[int, Option(metavar="K", help="The number of folds.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds every random choice.")]
Sites = Annotated[str | None, Option(metavar="A,B", help="The sensors to use.")]
AlsoTrain = Annotated[list[Path] | None, Option(metavar="PATH", help="More training data, which is never tested.")]
TestedModel = Annotated[Path | None, Option(metavar="MODEL", help="Test this model on a new cohort.")]
NeededModel = Annotated[Path, Option(metavar="MODEL", help="A trained model.")]
SiteMap = Annotated[list[str] | None, Option(metavar="NAME=SITE", help="Names a sensor's site.")]
Trials = Annotated[int, Option(metavar="N", help="How many settings to try.")]
Start = Annotated[Path | None, Option("--from", metavar="MODEL", help="Carry on training from this model.")]
DifferentPeople = Annotated[
    bool, Option("--different-people", help="Ids that match the model's training ids are other people.")
]


class _Command(TyperCommand):
    """Drops no value of an option that is given twice: lists add up, and two values for one thing are an error."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        single: list[Any] = [p for p in self.params if isinstance(p, TyperOption) and not (p.multiple or p.is_flag)]
        try:
            for option in single:
                option.multiple = True
            given = self.make_parser(ctx).parse_args(list(args))[0]
        finally:
            for option in single:
                option.multiple = False
        rest = super().parse_args(ctx, args)
        for option in single:
            found = given.get(option.name)
            values = list(dict.fromkeys(found)) if isinstance(found, list) else []
            if len(values) > 1 and option.metavar == "A,B":
                ctx.params[option.name] = ",".join(values)
            elif len(values) > 1:
                hint = ", or a site column in recordings.csv, or --site-map" if option.name == "site" else ""
                raise InputError(f"{option.opts[0]} is given as both {values[0]} and {values[1]}. Give one{hint}.")
        return rest


class _App(typer.Typer):
    def command(self, name: str | None = None, **settings: Any) -> Any:
        return super().command(name, **{"cls": _Command, **settings})


def new_app(about: str) -> typer.Typer:
    return _App(
        help=about, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )


def listed(texts: str | Sequence[str] | None) -> list[str] | None:
    return as_names(",".join(as_list(texts)))


def pairs(items: Sequence[str] | None, option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items or ():
        if "=" not in item:
            raise InputError(f"{option} takes NAME=VALUE, not '{item}'.")
        name, _, value = map(str.strip, item.rpartition("="))
        if found.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name} as both {found[name]} and {value}. Give one.")
    return found


def site_pairs(items: Sequence[str] | None) -> dict[str, str]:
    return pairs([pair for item in items or () for pair in item.split(",")], "--site-map")


def _options(
    site: Annotated[str | None, Option(help="Where the sensor was worn, or which of several to use.")] = None,
    rate_hz: Annotated[float | None, Option(help="The sampling rate, where the file has no times.")] = None,
    acc_unit: Annotated[str | None, Option(metavar="m/s2|g|mg", help="Where gravity does not show it.")] = None,
    gyr_unit: Annotated[str | None, Option(metavar="rad/s|deg/s", help="Where the file does not say.")] = None,
    mass_kg: Annotated[float | None, Option(help="Body mass, where no table gives it.")] = None,
    site_map: SiteMap = None,
    column: Annotated[list[str] | None, Option(metavar="NAME=acc_x", help="Says what a column holds.")] = None,
    fog_word: Annotated[str | None, Option(metavar="A,B", help="The labels that mean a freeze.")] = None,
    participants: Annotated[Path | None, Option(metavar="FILE", help="A table of participants.")] = None,
    labels: Annotated[Path | None, Option(metavar="PATH", help="A table of freezes, or a folder of them.")] = None,
) -> Any:
    sites = site_pairs(site_map)
    return ambulo.ReadOptions(
        site, rate_hz, acc_unit, gyr_unit, mass_kg, sites, pairs(column, "--column"), fog_word, participants, labels
    )


def _compute(
    jobs: Annotated[int | None, Option(metavar="N", help="Worker processes; by default one a core.")] = None,
    device: Annotated[str, Option(metavar="auto|cpu|cuda|mps", help="Where networks train.")] = "auto",
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")] = None,
) -> Any:
    return ambulo.Compute(jobs, device, scheduler)


def _settings(
    changes: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Changes a setting.")] = None,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="A file of settings.")] = None,
) -> Any:
    from ambulo.learning.methods import read_settings

    return (read_settings(config) if config else {}) | pairs(changes, "--set")


GROUPS: dict[str, Callable[..., Any]] = {"settings": _settings, "options": _options, "compute": _compute}


def sharing(*groups: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command these groups of options. Each arrives in its `**shared` as one object, under the group's name."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        members = {group: inspect.signature(GROUPS[group]).parameters for group in groups}

        @wraps(command)
        def run(**given: Any) -> None:
            built = {
                group: GROUPS[group](**{name: given.pop(name) for name in names}) for group, names in members.items()
            }
            command(**given, **built)

        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        parameters = [*own, *(p for group in members.values() for p in group.values())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def finish(
    out: Path | None, headline: Sequence[str], failures: Sequence[Any] = (), skipped: Sequence[Any] = ()
) -> None:
    """Results go to stdout and what was left out to stderr. Exits with 1 if a recording could not be read."""
    for line in headline:
        print(line)
    for name, reason in skipped[:MAX_LISTED]:
        print(f"No value for {name}: {reason}", file=sys.stderr)
    if len(skipped) > MAX_LISTED:
        print(f"No value for {len(skipped) - MAX_LISTED} more.", file=sys.stderr)
    for name, reason in failures:
        print(f"Failed: {reason if name in reason else f'{name}: {reason}'}", file=sys.stderr)
    if out:
        print(f"Wrote {out}")
    if failures:
        raise typer.Exit(1)


def report(outcome: Any, written: Path) -> None:
    finish(written, outcome.headline, outcome.failures, outcome.skipped)


def report_model(model: Any, out: Path) -> None:
    headline = [f"Trained {model.method} on {model.training['people']} people, with {', '.join(model.sites)}"]
    finish(out, headline, model.failures, model.skipped)


def add_tune(app: typer.Typer, job: str) -> None:
    @app.command()
    @sharing("settings", "options", "compute")
    def tune(
        path: Data,
        out: Out,
        method: OneMethod = None,
        trials: Trials = 30,
        folds: Folds = 5,
        seed: Seed = 0,
        sites: Sites = None,
        **shared: Any,
    ) -> None:
        """Search a method's settings on training people; those given with --set stay fixed."""
        chosen = {"method": method, "trials": trials, "folds": folds, "seed": seed, "sites": listed(sites)}
        report(getattr(ambulo, job).tune(path, out, **chosen, **shared), out / "report.html")
