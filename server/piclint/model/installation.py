"""Where piclint keeps its caches."""

import os

from platformdirs import user_cache_dir


def cache_folder(name: str) -> str:
    """It may not exist yet."""
    return os.path.join(user_cache_dir("piclint", appauthor=False), name)
