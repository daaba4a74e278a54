"""The pragmas that bear on includes, macros or binding. What they set is kept in the macro table."""

from piclint.preprocessor.macros import UNDEFINED, words_in
from piclint.preprocessor.table import MacroTable

ONCE = "<once>"  # followed by a path
WEAK = "<weak>"  # followed by a symbol's name
_VISIBILITY = "<visibility>"
_PUSHED = "<pushed>"


def apply_pragma(text: str, path: str, table: MacroTable) -> None:
    match words_in(text):
        case ["once", *_]:
            table.note(ONCE + path)
        case ["weak", name, *_]:
            table.note(WEAK + name)
        case ["GCC", "visibility", "push", visibility, *_]:
            table.note(_VISIBILITY, f"{table.noted(_VISIBILITY)} {visibility}")
        case ["GCC", "visibility", "pop", *_]:
            table.note(_VISIBILITY, table.noted(_VISIBILITY).rpartition(" ")[0])
        case ["push_macro", name, *_]:
            depth = table.noted(_PUSHED + name) + "+"
            table.note(_PUSHED + name, depth)
            table.update({_PUSHED + name + depth: table.get(name) or UNDEFINED})
        case ["pop_macro", name, *_] if depth := table.noted(_PUSHED + name):
            table.update({name: table.get(_PUSHED + name + depth) or UNDEFINED})
            table.note(_PUSHED + name, depth[:-1])


def pragma_visibility(table: MacroTable) -> str | None:
    return table.noted(_VISIBILITY).rpartition(" ")[2] or None
