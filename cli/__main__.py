from redair.cli.main import main

main()
