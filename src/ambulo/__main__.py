from ambulo.cli.program import run

run()
