"""piclint finds position-independent code faults in assembly and ELF files.

The names in `__all__` are the whole public API, described in docs/api.md. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from piclint.api import Finding, InputError, Report, Severity, check_elf, check_paths, check_text

__version__ = "0.1.0"
__all__ = ["Finding", "InputError", "Report", "Severity", "check_elf", "check_paths", "check_text"]


def __getattr__(name: str) -> object:
    """Imports on first use, so that `piclint elf` loads none of the source checker."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("piclint.api"), name)
