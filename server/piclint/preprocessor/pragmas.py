"""The pragmas that bear on includes, macros or binding. What they set is kept in the macro table."""

from piclint.preprocessor.macros import UNDEFINED, Macro, words_in
from piclint.preprocessor.table import MacroTable, note

ONCE = "<once>"  # followed by a path
WEAK = "<weak>"  # followed by a symbol's name
VISIBILITY = "<visibility>"  # what was pushed last, or nothing after a pop
_PUSHED = "<pushed>"


def pragma_entries(text: str, path: str, table: MacroTable) -> dict[str, Macro]:
    """What a pragma changes in the table."""
    match words_in(text):
        case ["once", *_]:
            return note(ONCE + path)
        case ["weak", name, *_]:
            return note(WEAK + name)
        case ["GCC", "visibility", "push", visibility, *_]:
            return note(VISIBILITY, visibility)
        case ["GCC", "visibility", "pop", *_]:
            return note(VISIBILITY, "")
        case ["push_macro", name, *_]:
            depth = table.noted(_PUSHED + name) + "+"
            return note(_PUSHED + name, depth) | {_PUSHED + name + depth: table.get(name) or UNDEFINED}
        case ["pop_macro", name, *_] if depth := table.noted(_PUSHED + name):
            return note(_PUSHED + name, depth[:-1]) | {name: table.get(_PUSHED + name + depth) or UNDEFINED}
    return {}
