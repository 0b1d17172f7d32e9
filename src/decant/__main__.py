from decant.cli import main

main()
