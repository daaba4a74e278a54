"""Spelling x binding x link, put to real compilers and linkers and to piclint.

All the cells of one target and link share a C file. Each is a function in a section of its own, with its own
symbol, and is linked alone by discarding the others. In a spelling, S is data, F a function and T
thread-local.
"""

import re
from typing import NamedTuple

from support.tools import TRIPLETS, compiler, need, run

# How each binding is declared, and whether that defines it.
BINDINGS = {
    "static": ("static __attribute__((used))", True),
    "hidden": ('__attribute__((visibility("hidden")))', True),
    "protected": ('__attribute__((visibility("protected")))', True),
    "exported": ("", True),
    "weak": ("__attribute__((weak))", True),
    "extern": ("extern", False),
}
# The compiler's flag, the linker's and piclint's.
LINKS = {
    "shared": ("-fPIC", ["-shared"], ["--link", "shared"]),
    "symbolic": ("-fPIC", ["-shared", "-Bsymbolic"], ["--link", "shared", "--symbolic"]),
    "pie": ("-fPIE", ["-pie"], ["--link", "pie"]),
}
_SYMBOL = re.compile(r"\b[SFT]\b")


class Cell(NamedTuple):
    spelling: str
    binding: str
    refused_by: list[str]
    severities: set[str]  # of piclint's findings


def _declaration(letter, name, binding):
    prefix, defines = BINDINGS[binding]
    if letter == "F":
        return f"{prefix} void {name}(void){' {}' if defines else ';'}"
    return f"{prefix} {'__thread ' * (letter == 'T')}long {name}{' = 1' * defines};"


def _line(number, spelling, binding):
    letter, name = _SYMBOL.search(spelling)[0], f"symbol_{number}"
    template = _SYMBOL.sub(name, spelling).replace('"', '\\"').replace("\n", "\\n")
    function = f'__attribute__((visibility("hidden"), naked)) void cell_{number}(void)'
    return f'{_declaration(letter, name, binding)} {function} {{ __asm__("{template}"); }}\n'


def build_matrix(piclint, folder, target, link, spellings, rules):
    """A `Cell` for each spelling and binding. Only the findings of `rules` count."""
    cells = [(spelling, binding) for spelling in spellings for binding in BINDINGS]
    if link == "symbolic":  # there an extern stands for the library's own symbol in another file
        cells = [cell for cell in cells if cell[1] != "extern"]
    (folder / "cells.c").write_text("".join(_line(number, *cell) for number, cell in enumerate(cells)))
    refusals = _refusals(folder, target, link, cells)
    report = piclint("check", "--format", "json", "--target", target, *LINKS[link][2], "cells.c").json
    assert report["unchecked"] == []
    findings = [finding for finding in report["findings"] if finding["rule"] in rules]
    return [
        Cell(*cell, refusals[number], {f["severity"] for f in findings if f["line"] == number + 1})
        for number, cell in enumerate(cells)
    ]


def _refusals(folder, target, link, cells):
    flag, link_flags, _ = LINKS[link]
    externs = [(number, spelling) for number, (spelling, binding) in enumerate(cells) if binding == "extern"]
    definitions = [_declaration(_SYMBOL.search(text)[0], f"symbol_{n}", "exported") for n, text in externs]
    resolvers = "void __tls_get_addr(void) {} void ___tls_get_addr(void) {}"
    (folder / "other.c").write_text("\n".join([*definitions, resolvers]))
    run(
        *compiler("gcc", target),
        "-w",
        "-fPIC",
        "-shared",
        "-nostdlib",
        "other.c",
        "-o",
        "other.so",
        cwd=folder,
    )
    (folder / "other.c").unlink()  # it is another module, and no part of the tree
    refusals = [[] for _ in cells]
    for name in ("gcc", "clang"):
        sections = ["-ffunction-sections", "-fdata-sections", "-fno-asynchronous-unwind-tables"]
        run(*compiler(name, target), "-w", "-O1", flag, *sections, "-c", "cells.c", cwd=folder)
        for linker in (need(f"{TRIPLETS[target]}-ld.bfd"), need("ld.lld-19")):
            for number, refused_by in enumerate(refusals):
                keep = ["--gc-sections", "-e", f"cell_{number}", "-z", "text"]
                result = run(
                    linker, *link_flags, *keep, "cells.o", "other.so", "-o", "out", cwd=folder, check=False
                )
                refused_by += [f"{name} and {linker}: {result.stderr.strip()}"] * bool(result.returncode)
    return refusals


def disagreements(cells, link):
    """Cells that a tool refuses and piclint passes, or that piclint faults and every tool accepts."""
    assert any(cell.refused_by for cell in cells) and not all(cell.refused_by for cell in cells)
    # Whether a program's extern links depends on where it is defined, which only a warning can say.
    doubtful = [c for c in cells if link == "pie" and c.binding == "extern" and c.severities == {"warning"}]
    return [cell for cell in cells if bool(cell.refused_by) != bool(cell.severities) and cell not in doubtful]
