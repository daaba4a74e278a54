"""Lets `python -m piclint` stand in for the `piclint` command."""

import sys

from piclint.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
