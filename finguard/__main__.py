"""Run the command line with `python -m finguard`."""

from finguard.cli import main

main()
