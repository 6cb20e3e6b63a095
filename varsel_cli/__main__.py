from varsel_cli.cli import program

program()
