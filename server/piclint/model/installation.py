"""Where piclint keeps its caches."""

import os


def cache_folder(name: str) -> str:
    """It may not exist yet."""
    stated = os.environ.get("XDG_CACHE_HOME", "")
    return os.path.join(stated if os.path.isabs(stated) else os.path.expanduser("~/.cache"), "piclint", name)
