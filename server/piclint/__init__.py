"""piclint finds position-independent code faults in assembly and ELF files.

The names in `__all__` are the whole public API, described in docs/api.md. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from piclint.api import check_elf, check_paths, check_text
    from piclint.model.findings import Finding, Report, Severity
    from piclint.model.source import InputError

__version__ = "0.1.0"
__all__ = ["Finding", "InputError", "Report", "Severity", "check_elf", "check_paths", "check_text"]

# Imported on first use, so that `piclint elf` loads none of the source checker.
_HOMES = {
    "Finding": "model.findings",
    "InputError": "model.source",
    "Report": "model.findings",
    "Severity": "model.findings",
    "check_elf": "api",
    "check_paths": "api",
    "check_text": "api",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
