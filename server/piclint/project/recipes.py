"""What a tree's build files suggest about its shared library, where there is no compile database.

They are searched, never run. A flag counts only if every build system that a file lies under passes it.
"""

import os
import re
from contextlib import suppress
from enum import Enum
from itertools import takewhile

from piclint.model.remembering import Remembering
from piclint.model.source import InputError, LimitError, decode
from piclint.project.files import ancestors, is_within, read_bytes

MAX_RECIPE_BYTES = 2**20

_SYSTEMS = {
    "cmake": re.compile(r"CMakeLists\.txt"),
    "meson": re.compile(r"meson\.build"),
    "make": re.compile(r"configure(\.ac|\.in)?|(GNUm|[Mm])ake(file(\.am|\.inc?)?|rules)|.*\.make?|.*\.mk"),
    "script": re.compile(r"(build|make|compile)[\w-]*\.sh"),
}
_COMMENT = re.compile(r"(?m)^[ \t]*(#|dnl\b).*")
_LIBTOOL = r"\b(LT_INIT|A[CM]_PROG_LIBTOOL)\b"


class Hint(Enum):
    """Each is the text that gives it."""

    PIC_IN_ASSEMBLY = rf"-DPIC\b|{_LIBTOOL}"
    PIC_IN_C = rf"(?m)^(?!.*(?i:asm|\bas_?flags)).*-DPIC\b|{_LIBTOOL}"
    SYMBOLIC = r"-Bsymbolic(?!-)|-export-symbols|-version-script|-dynamic-list|-exclude-libs"
    HIDDEN = r"-fvisibility=hidden|gnu_symbol_visibility\W+hidden|VISIBILITY_PRESET\W+hidden"
    FREESTANDING = r"-ffreestanding|-nostdinc\b(?!\+)|-D__KERNEL__|-mcpu=cortex-m|-none-eabi\b"
    LIBRARY = rf"-shared\b|\bSHARED\b|library\s*\(|{_LIBTOOL}"
    PROGRAM = r"bin_PROGRAMS|executable\s*\(|[\s,]-(no-)?pie\b|\s-static\s"
    # Any word that may have to do with one. An archive may end up in a shared library, too.
    ANY_LIBRARY = r"(?i)shared|librar|libtool|LT_INIT|-fPIC|\.(so|a|la|dll|dylib)\b|\bar\b|module|plugin"


class Recipes:
    def __init__(self, top: str) -> None:
        self._top = top
        self._in_folder = Remembering(_hints_by_system)

    def hints(self, folder: str) -> frozenset[Hint]:
        systems: dict[str, frozenset[Hint]] = {}
        for each in takewhile(lambda above: is_within(above, self._top), ancestors(folder)):
            for system, hints in self._in_folder(each).items():
                systems[system] = systems.get(system, hints) | hints
        common = frozenset.intersection(*systems.values()) if systems else frozenset()
        has_library = any(Hint.ANY_LIBRARY in each for each in systems.values())
        return common - {Hint.PROGRAM} if has_library else common


def _hints_by_system(folder: str) -> dict[str, frozenset[Hint]]:
    texts: dict[str, str] = {}
    with suppress(OSError):
        names = os.listdir(folder)
        if "configure.ac" in names or "configure.in" in names:  # what they generate probes for every flag
            names = [name for name in names if name not in ("configure", "Makefile.in")]
        for system, pattern in _SYSTEMS.items():
            if paths := [os.path.join(folder, name) for name in filter(pattern.fullmatch, names)]:
                texts[system] = "\n".join(map(_text, paths))
    if "-shared" not in texts.get("script", ""):  # it only starts one of the others
        texts.pop("script", None)
    return {
        system: frozenset(hint for hint in Hint if re.search(hint.value, text))
        for system, text in texts.items()
    }


def _text(path: str) -> str:
    with suppress(InputError, LimitError):
        return _COMMENT.sub("", decode(read_bytes(path, MAX_RECIPE_BYTES)))
    return ""
