"""Starts the bundled server. Run it with `-I -S`, so that nothing else is on Python's path."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "dist" / "python"))

from piclint.cli.main import main

sys.exit(main(["server"]))
