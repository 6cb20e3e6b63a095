from varsel_cli.cli import main

main()
