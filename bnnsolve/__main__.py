from bnnsolve.cli import main

main()
