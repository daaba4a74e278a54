"""Where a command line makes `#include` look."""

import os
import re
from collections.abc import Iterator, Sequence

from piclint.model.build import SearchPath
from piclint.project.options import Option

_ASSEMBLER_FOLDER = re.compile(r"(?:^|,)-I,?([^,]+)")
_PREFIXED = {"-iwithprefix": "-idirafter", "-iwithprefixbefore": "-I"}


def search_path(options: Sequence[Option], folder: str) -> SearchPath:
    given = dict(options)
    root = given.get("-isysroot") or given.get("--sysroot") or "/"
    folders = list(_folders(options, root))

    def paths(*wanted: str) -> tuple[str, ...]:
        found = (os.path.realpath(os.path.join(folder, value)) for flag, value in folders if flag in wanted)
        return tuple(dict.fromkeys(found))

    def forced(wanted: str) -> Iterator[str]:
        """Each is looked for in the working folder, and then like any other include."""
        for name in (value for flag, value in options if flag == wanted):
            path = os.path.realpath(os.path.join(folder, name))
            yield path if os.path.isfile(path) else name

    is_standard = "-nostdinc" not in given and "-nostdlibinc" not in given
    # A root that is not here leaves this machine's headers as the best guess.
    root = os.path.realpath(os.path.join(folder, root))
    is_rooted = is_standard and root != "/" and os.path.isdir(f"{root}/usr/include")
    system = paths("-isystem")
    return SearchPath(
        quoted=paths("-iquote"),
        user=tuple(path for path in paths("-I") if path not in system),
        system=system,
        standard=is_standard,
        root=root if is_rooted else "",
        after=paths("-idirafter", "-isystem-after"),
        looks_beside="-I-" not in (flag + value for flag, value in options),
        forced=(*forced("-imacros"), *forced("-include")),
    )


def _folders(options: Sequence[Option], root: str) -> Iterator[Option]:
    """Under the plainest flag that means the same."""
    split = max((at for at, option in enumerate(options) if option == ("-I", "-")), default=-1)
    prefix = ""
    for at, (flag, value) in enumerate(options):
        if value.startswith(("=", "$SYSROOT")):
            value = f"{root}/{value.removeprefix('=').removeprefix('$SYSROOT')}"
        if flag == "-iprefix":
            prefix = value
        elif flag in _PREFIXED:
            yield Option(_PREFIXED[flag], prefix + value)
        elif flag == "-iwithsysroot":
            yield Option("-isystem", f"{root}/{value}")
        elif (flag, value) != ("-I", "-"):
            yield Option("-iquote" if flag == "-I" and at < split else flag, value)
    # The assembler's own folders serve `.include`, which is looked up as `#include` is.
    passed = ",".join(value for flag, value in options if flag == "-Wa")
    yield from (Option("-I", value) for value in _ASSEMBLER_FOLDER.findall(passed))
