"""Real editors, as `.ci/editors` installs them."""

import os
from pathlib import Path

import pytest

from support.editing import EXTENSION


@pytest.fixture(scope="session")
def editors():
    """The conda environment with code-server and nvim."""
    return Path(os.environ.get("PICLINT_EDITORS", EXTENSION / ".editors"))
