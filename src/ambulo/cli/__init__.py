"""Arguments in, exit code out. Every command is a thin call of a public function, imported only when it runs."""

import sys

from ambulo.errors import InputError


def main() -> None:
    from ambulo.cli.commands import app

    try:
        app(prog_name="ambulo")
    except InputError as error:
        print(f"ambulo: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"ambulo: {place}{error.strerror or error}. Mend that, and run the same command again.", file=sys.stderr)
        sys.exit(2)
