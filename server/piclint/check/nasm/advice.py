"""The spellings to recommend in NASM."""

import re

from piclint.check.nasm.places import Spot

_INDEXED = re.compile(
    r"\[[^\]]*(\b(r[a-ds][xip]|r[db][ip]|r\d+[dq]?|e[a-ds][xip]|e[db][ip])\b|\*)", re.IGNORECASE
)
_WITH_GOT = "with the GOT's address in ebx (`add ebx, _GLOBAL_OFFSET_TABLE_ + $$ - .pc wrt ..gotpc`)"


def advice(rule: str, spot: Spot, target: str, is_local: bool) -> str:
    name, wide = spot.symbol, target == "x86-64"
    if rule == "read-only-pointer":
        table = f"store it with `{'dq' if wide else 'dd'}` in `section .data.rel.ro progbits alloc write`"
        return f"{table}; or store the distance, `dd {name} - $`" if is_local else table
    if rule == "call-without-plt":
        return f"write `{name} wrt ..plt`" + ("" if wide else f", {_WITH_GOT}")
    if rule == "tls-model":
        return f"load its offset from `[rel {name} wrt ..gottpoff]`" if wide else "reach the variable from C"
    if not wide:
        if is_local:
            return f"write `[ebx + {name} wrt ..gotoff]`, {_WITH_GOT}"
        return f"load its address from `[ebx + {name} wrt ..got]`, {_WITH_GOT}"
    if not is_local:
        return (
            f"load its address from `[rel {name} wrt ..got]` (Yasm's `wrt ..gotpcrel`), and use that; "
            f"or hide it where it is defined, with `global {name}:data hidden`"
        )
    if "[" not in spot.code or _INDEXED.search(spot.code):
        return (
            f"take its address with `lea rax, [rel {name}]`, and use the register; `default rel` cannot help"
        )
    return f"write `[rel {name}]`, or put `default rel` at the top of the file"
