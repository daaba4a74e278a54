"""Paths as the user sees them."""

import os


def shown_path(path: str) -> str:
    """Relative to the working folder for a path inside it, and absolute otherwise."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def is_within(path: str, folder: str) -> bool:
    """A folder is within itself."""
    return os.path.join(path, "").startswith(os.path.join(folder, ""))
