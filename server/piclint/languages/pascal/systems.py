"""Tells a module that is written for Windows, DOS, OS/2 or NetWare, where nothing needs PIC."""

import os
import re

from piclint.languages.pascal.parser import Parser

_UNIT = re.compile(r"\w*win(dows|types?|procs|base)|winapi\..*|go32|doscalls|os2def")
_LIBRARY = re.compile(r".*\.(dll|drv)|(kernel|user|gdi|advapi|shell|ole)32|ntdll")
# As fpc names its targets, and trees their folders for them.
_FOLDER = re.compile(r"win(16|32|64|ce|dows)?|nativent|(ms)?dos|go32v2|watcom|emx|os2\w*|netw(are|libc)")


def is_for_other_system(module: Parser, path: str, top: str | None) -> bool:
    """Only the folders below `top` count, or without it the file's own."""
    folder = os.path.dirname(path)
    folders = os.path.relpath(folder, top or os.path.dirname(folder)).lower().split("/")
    return (
        any(map(_FOLDER.fullmatch, folders))
        or any(_UNIT.fullmatch(name.lower()) for name in module.used_units)
        or any(map(_LIBRARY.fullmatch, module.libraries))
    )
