"""Who wrote a faulty reference, a compiler or somebody's assembly, and what to say about it."""

import re
from collections.abc import Callable, Sequence
from enum import Enum
from functools import cache, lru_cache, partial
from typing import NamedTuple

from piclint.binary.elf.debug_sections import Unit
from piclint.binary.elf.image import SymbolTable
from piclint.model.build import Build, Link
from piclint.model.source import Files, Place
from piclint.model.symbols import Kind, Relocation
from piclint.preprocessor.tokens import masked
from piclint.project.files import read_or_empty
from piclint.targets.base import PicSpellings, Target

ASSEMBLY_SUFFIXES = (".s", ".S", ".sx", ".asm", ".nasm", ".nas")
_PIC_FLAG = re.compile(r" -f(no-)?(pic|pie)\b", re.IGNORECASE)
_ASM_KEYWORD = re.compile(r"\b(?:asm|__asm|__asm__)\b")
_CALLED = re.compile(r"\b(?!(?:if|for|while|switch|return|sizeof)\b)([A-Za-z_]\w*)\s*\(")
_BARE_MACRO = re.compile(r"\b[A-Z_][A-Z0-9_]+\s*(?:;|$)")


def pic_flag(link: Link) -> str:
    return "-fPIE or -fPIC" if link is Link.PIE else "-fPIC"


class Cause(Enum):
    """Each value completes "the cause is ..."."""

    NOT_PIC = "a unit compiled without -fPIC"
    ASSEMBLY_IN_PIC = "hand-written assembly in a PIC unit"
    ASSEMBLY_IN_NOT_PIC = "hand-written assembly, in a unit that was also compiled without -fPIC"
    ASSEMBLY = "hand-written assembly"
    TLS_MODEL = "a `tls_model` attribute or -ftls-model"
    UNKNOWN = ""

    def explain(self, message: str) -> str:
        return f"{message}; the cause is {self.value}" if self.value else message

    def advice(self, rewrite: str, link: Link) -> str:
        flag = pic_flag(link)
        return {
            Cause.NOT_PIC: f"compile the unit with {flag}",
            Cause.ASSEMBLY_IN_PIC: f"no compiler flag will mend this; in the assembly, {rewrite}",
            Cause.ASSEMBLY_IN_NOT_PIC: f"in the assembly, {rewrite}; and compile the unit with {flag}",
            Cause.ASSEMBLY: f"in the assembly, {rewrite}",
            Cause.TLS_MODEL: f"ask for initial-exec in place of local-exec, or for no model, and keep {flag}",
            Cause.UNKNOWN: f"if this is assembly, {rewrite}; otherwise build its unit as PIC",
        }[self]


class Site(NamedTuple):
    """The evidence about one fault."""

    unit: Unit | None
    place: Place | None
    function: str | None
    # Whether a compiler makes this sort of reference even for a PIE, as it does all but absolute ones.
    suits_pie: bool
    is_thread_local: bool


class Causes:
    def __init__(self, files: Files) -> None:
        self._source = lru_cache(maxsize=4)(partial(read_or_empty, files))

    def of(self, sites: Sequence[Site], symbols: SymbolTable, *, uses_got: bool = False) -> dict[Site, Cause]:
        """The causes of one binary's faults. `uses_got` says that its code is at least fit for a PIE."""
        is_symbol = cache(symbols.may_name)
        written = {site: self._is_hand_written(site, is_symbol) for site in dict.fromkeys(sites)}
        # One fault on a line of plain C gives away its whole unit.
        not_pic = {site.unit for site, by_hand in written.items() if by_hand is False and not site.suits_pie}
        return {
            site: _cause(site, by_hand, site.unit in not_pic, uses_got) for site, by_hand in written.items()
        }

    def _is_hand_written(self, site: Site, is_symbol: Callable[[str], bool]) -> bool | None:
        """What the source line shows. None if it is not at hand, or may hide asm behind a macro."""
        if site.place is None or not site.place.line:
            return None
        line = masked(self._source(site.place.path).line(site.place.line)[:1000]).replace('"', " ")
        if _ASM_KEYWORD.search(line):
            return True
        # What is called and is no symbol may be a macro. A C++ function's own name is part of its symbol.
        called = [name for name in _CALLED.findall(line) if name not in (site.function or "")]
        hides = not all(map(is_symbol, called))
        return None if hides or _BARE_MACRO.search(line) or not line.strip() else False


def _cause(site: Site, by_hand: bool | None, unit_is_not_pic: bool, uses_got: bool) -> Cause:
    if site.unit and site.unit.is_assembly:
        return Cause.ASSEMBLY
    mode = _recorded_mode(site.unit.producer) if site.unit else None
    is_asked = site.unit is not None and "-ftls-model=local-exec" in site.unit.producer
    if site.is_thread_local and ((is_asked and not by_hand) or (mode == "pic" and by_hand is False)):
        return Cause.TLS_MODEL
    may_be_pic = mode != "none" and not unit_is_not_pic
    if mode == "pic" or (not site.suits_pie and (mode == "pie" or (uses_got and may_be_pic))):
        return Cause.ASSEMBLY_IN_PIC
    if by_hand:
        return Cause.ASSEMBLY_IN_NOT_PIC if mode == "none" or unit_is_not_pic else Cause.ASSEMBLY
    # A compiler's default may be PIE, and then an absolute address is not of its making.
    if mode == "none" or (mode and site.suits_pie) or by_hand is False or unit_is_not_pic:
        return Cause.NOT_PIC
    return Cause.UNKNOWN


def _recorded_mode(producer: str) -> str | None:
    """One of "pic", "pie", "none" and "default". None unless the compiler recorded its flags."""
    flags = _PIC_FLAG.findall(producer)
    if flags:
        negated, mode = flags[-1]
        return "none" if negated else str(mode).lower()
    return "default" if " -g" in producer or " -m" in producer else None


def object_message(rule: str, subject: str, relocation: Relocation, build: Build) -> str:
    product = build.link.product
    patched = relocation.kind in (Kind.ABSOLUTE, Kind.GOT_SLOT_ABSOLUTE)
    outcome = f"leaves a text relocation in {product}" if patched else f"cannot be linked into {product}"
    where = f"read-only {relocation.section.name}" if patched else "too few bits"
    return {
        "absolute-address": f"{subject} is addressed absolutely, which {outcome}",
        "read-only-pointer": f"the address of {subject} is stored in {where}, which {outcome}",
        "preemptible-reference": f"{subject} is addressed by its distance, but may be in another module",
        "call-without-plt": f"{subject} is called without the PLT, but may be in another module",
        "tls-model": f"{subject} is reached by a thread-local model that does not suit {product}",
    }[rule]


def assembly_remedy(rule: str, target: Target | None, link: Link) -> str:
    """What to change in assembly. It completes "in the assembly, ..."."""
    relative, through_got, through_plt = target.pic_spellings if target else PicSpellings()
    hide = "define the symbol as hidden" if link is Link.SHARED else "define the symbol in the program"
    return {
        "absolute-address": f"pass the symbol as an operand, or use {relative}"
        f" for a local one and {through_got} for any other",
        "read-only-pointer": "store the whole address in .data.rel.ro, or store an offset (`name - .`)",
        "preemptible-reference": f"load the address through {through_got}, or {hide}",
        "call-without-plt": f"branch with {through_plt}, or {hide}",
        "tls-model": "pass the variable as an operand, or use a thread-local model that goes through the GOT",
    }[rule]
