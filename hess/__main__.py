from hess.cli import main

main()
