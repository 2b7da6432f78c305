from arios.cli.main import main

main()
