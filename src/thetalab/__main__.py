"""`python -m thetalab`, for where the command is not on the PATH."""

from thetalab.cli.main import main

main()
