from ambulo.cli import main

main()
