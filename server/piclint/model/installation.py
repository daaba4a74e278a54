"""Where piclint's own files lie. importlib.resources and platformdirs would add a twentieth to start-up."""

import os
from importlib import import_module


def package_text(package: str, name: str) -> str:
    """A data file that is installed beside a package's code."""
    with open(os.path.join(import_module(package).__path__[0], name), encoding="utf-8") as file:
        return file.read()


def cache_folder(name: str) -> str:
    """It may not exist yet."""
    stated = os.environ.get("XDG_CACHE_HOME", "")
    return os.path.join(stated if os.path.isabs(stated) else os.path.expanduser("~/.cache"), "piclint", name)
