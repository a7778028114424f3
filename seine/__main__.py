"""`python -m seine`."""

from seine.cli.main import main

main()
