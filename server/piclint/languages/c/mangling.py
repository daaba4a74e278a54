"""C++ symbol names, as far as asm text uses them: variables and functions in namespaces and classes."""

import re

ANONYMOUS = "_GLOBAL__N_1"
_COMPONENT = re.compile(r"L?(\d{1,4})")


def demangle(symbol: str) -> tuple[str, ...] | None:
    """`_ZN1a1bE` is ("a", "b"). A function's parameters are left out. None if it is not such a name."""
    nested = re.match(r"_ZNK?", symbol)
    if not symbol.startswith("_Z"):
        return None
    position = nested.end() if nested else 2
    path: list[str] = []
    while (length := _COMPONENT.match(symbol, position)) and (nested or not path):
        position = length.end() + int(length[1])
        path.append(symbol[length.end() : position])
    return tuple(path) if path and (not nested or symbol.startswith("E", position)) else None


def mangle_variable(path: tuple[str, ...], static: bool) -> str:
    *namespaces, name = [f"{len(part)}{part}" for part in path]
    name = "L" * static + name
    if namespaces:
        return f"_ZN{''.join(namespaces)}{name}E"
    return f"_Z{name}" if static else path[0]
