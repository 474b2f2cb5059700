"""The one list of jobs, which `analyze`, its report and the command line walk."""

JOBS = ("fog", "gait", "screen", "force")
"""Each is a package with `commands.app` and `analysis.prepare`. They are imported by name, when they are needed."""
