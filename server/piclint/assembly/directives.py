"""The directives that name no address, so that a macro whose name starts with a dot is not taken for one."""

import re

_HARMLESS = re.compile(
    r"""\.(cfi_\w+|seh_\w+|(b|p2)?align[wl]?|even|org|skip|space|zero|nops?|incbin|asci[iz]|string\d*|octa
    |[su]leb128|float\d*|single|double|[bht]float\d*|d(c|cb|s)(\.\w)?|size|type|symver|file|loc\w*|ident|stab[dns]
    |line|ln|version|(end)?func|err|error|warning|print|fail|abort|(no)?list|title|sbttl|eject|psize|extern
    |end[mr]|exitm|end|linkonce|vtable_\w+|bundle_\w+|(gnu_|eabi_)?attribute|addrsig\w*|subsections_via_symbols
    |(att|intel)_(syntax|mnemonic)|code(16(gcc)?|32|64)?|arch\w*|object_arch|cpu|fpu|option|syntax|arm|thumb\w*
    |force_thumb|ltorg|pool|unreq|fn(start|end)|cantunwind|personality\w*|handlerdata|v?save|setfp|movsp|pad
    |unwind_raw|tlsdesc\w+|variant_(pcs|cc))""",
    re.VERBOSE,
)


def is_directive(word: str) -> bool:
    return _HARMLESS.fullmatch(word) is not None
