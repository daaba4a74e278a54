"""Whether a statement is built for ELF alone, so that `@GOT`, `@PLT` and section names break no build."""

import re

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.source import branch_at
from piclint.model.build import Macros
from piclint.model.references import Reference
from piclint.model.statement import Form
from piclint.model.traced import Spelling

ELF_SPELLING = re.compile(
    r"@(?:plt|gotoff|got|gottpoff|gotntpoff|indntpoff|n?tpoff|tls\w+)\b|_GLOBAL_OFFSET_TABLE_|[@%](?:function|object|progbits)"
    r"|\.(?:hidden|protected|size|pushsection|previous)\b|\.section\s+\.(?:rodata|note)|:(?:got|lo12)\w*:",
    re.IGNORECASE,
)
_NOT_ELF: Macros = tuple(
    (name, None)
    for name in ("__ELF__", "__linux__", "__linux", "linux", "__gnu_linux__", "__unix__", "__unix")
)
_OTHER_SYSTEMS: tuple[Macros, ...] = (
    (*_NOT_ELF, ("_WIN32", "1"), ("_WIN64", "1"), ("__MINGW32__", "1")),
    (*_NOT_ELF, ("__APPLE__", "1"), ("__MACH__", "1")),
)
_SYSTEM_TEST = re.compile(r"__ELF__|linux|__unix|_WIN(32|64)|__APPLE__|__MACH__")


def is_for_elf(site: Site, reference: Reference) -> bool:
    return _is_bare(site, reference) or _uses_elf(site) or _is_guarded(site)


@once_per_site
def _uses_elf(site: Site) -> bool:
    """A spelling counts only if it is there whenever the statement is. Darwin has `@GOTPCREL` too, but
    wants an underscore before the name.
    """
    statement = site.statement
    template, own = statement.template, branch_at(statement.origin.span)
    found = [match.start() for match in ELF_SPELLING.finditer(template.text)]
    found += [
        match.start(1) for match in re.finditer(r"\b[a-zA-Z]\w*(@GOTPCREL)", template.text, re.IGNORECASE)
    ]
    places = (template.origin_at(index) for index in found)
    return any(not at.expansions and (not (b := branch_at(at.span)) or b == own) for at in places) or (
        statement.form is not Form.FILE and any(_in_same_body(site, index) for index in found)
    )


def _in_same_body(site: Site, index: int) -> bool:
    inside = site.statement.template.origin_at(index).inside
    return inside is not None and inside == site.statement.punctuation[0].origin_at(0).inside


@once_per_site
def _is_guarded(site: Site) -> bool:
    place = site.statement.origin.outermost
    if not _SYSTEM_TEST.search(place.file.text):  # which spares reading the unit again
        return False
    return all(site.counterpart(macros) is None for macros in _OTHER_SYSTEMS)


def _is_bare(site: Site, reference: Reference) -> bool:
    """On i386 every other format puts an underscore before the name of a C symbol."""
    symbol = reference.symbol
    if site.target.name != "i386" or (symbol.name.startswith("_") and not symbol.name.startswith("_Z")):
        return False
    origin = reference.text.origin
    # A name that the assembly itself defines, or that an asm label gives, is the same in every format.
    from_c = symbol.source_name == symbol.name or symbol.name.startswith("_Z") or symbol.declaration is None
    before = origin.span.file.text[origin.span.start - 1]
    spelt_out = origin.spelling in (Spelling.STRING, Spelling.RAW_STRING, Spelling.PLAIN) and before != '"'
    is_label = symbol.defined and symbol.source_name is None
    by_macro = origin.spelling is Spelling.PLAIN and origin.expansions
    return from_c and spelt_out and not is_label and not by_macro
