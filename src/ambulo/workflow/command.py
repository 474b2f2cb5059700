"""Turns a signature into a command that calls a public function, and prints what that gives back."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperCommand, TyperOption

from ambulo.core.errors import InputError

if TYPE_CHECKING:
    from ambulo.workflow.outcome import Outcome

MAX_LISTED = 10
Command = Callable[..., None]
Group = Callable[..., object]
"""Its parameters are options. What it builds from them is passed on under its own name."""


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


class App(typer.Typer):
    """A group of commands, with plain help and no traceback."""

    def __init__(self, about: str) -> None:
        super().__init__(
            help=about,
            no_args_is_help=True,
            add_completion=False,
            rich_markup_mode=None,
            pretty_exceptions_enable=False,
        )

    def keep_only(self, words: Sequence[str]) -> None:
        """Drop all but the command that a command line's first words name, if any: Typer builds each that it has."""
        commands = [own for own in self.registered_commands if own.callback and own.callback.__name__ in words[:1]]
        groups = [own for own in self.registered_groups if own.name in words[:1]]
        if commands or groups:
            self.registered_commands, self.registered_groups = commands, groups
        if groups and isinstance(group := groups[0].typer_instance, App):
            group.keep_only(words[1:])

    def with_groups(self, *groups: Group) -> Callable[[Command], Command]:
        """Add a command, which also has these groups of options and takes them in its `**shared`."""
        members = {group: inspect.signature(group).parameters for group in groups}

        def add(command: Command) -> Command:
            @wraps(command)
            def run(**given: object) -> None:
                built = {g.__name__: g(**{name: given.pop(name) for name in names}) for g, names in members.items()}
                command(**given, **built)

            own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
            parameters = [*own, *(p for group in members.values() for p in group.values())]
            run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
            run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
            return self.command(cls=_Command)(run)

        return add

    def calling(self, *groups: Group, writes: str = "report.html") -> Callable[[Command], Command]:
        """Add a command that has no body: its options are the keywords of its job's function of the same name.

        The job is imported only when the command runs, so that `--help` is quick.
        """

        def add(declared: Command) -> Command:
            @wraps(declared)
            def call(out: Path, **given: object) -> None:
                job = import_module(declared.__module__.rpartition(".")[0])
                report(getattr(job, declared.__name__)(out=out, **given), out / writes)

            return self.with_groups(*groups)(call)

        return add


def finish(
    out: Path | None,
    headline: Sequence[str],
    failures: Sequence[tuple[str, str]] = (),
    skipped: Sequence[tuple[str, str]] = (),
) -> None:
    """Print results to stdout and what was left out to stderr. Exit with 1 if a recording could not be read."""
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


def report(outcome: "Outcome", written: Path) -> None:
    """Print an outcome or a trained model, as `finish` does."""
    finish(written, outcome.headline, outcome.failures, outcome.skipped)
