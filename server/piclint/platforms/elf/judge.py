"""The one judge: would a linker accept this reference?

The source checker predicts relocations and the object checker reads them. Both ask here, so they cannot
drift apart. Where GNU ld and lld differ, the stricter one decides.
"""

from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase

from piclint.model.build import Build, Link
from piclint.model.symbols import Binding, Kind, Linkage, Relocation, Symbol, Use
from piclint.platforms.base import Verdict

PREEMPTION_RULES = ("preemptible-reference", "call-without-plt")
ANY_VERSION_SCRIPT = "a version script"

_HEEDING_BINDINGS = (Kind.PC_RELATIVE, Kind.GOT_RELATIVE, Kind.TLS_LOCAL_EXEC, Kind.TLS_INITIAL_EXEC_ABSOLUTE)
# The loader can patch these in writable data.
_PATCHABLE_DISTANCES = ("R_386_PC32", "R_X86_64_PC64")
# Both linkers bind these branches to a definition in the same link, exported or not.
_BOUND_IN_THE_LINK = ("R_AARCH64_CONDBR19", "R_AARCH64_TSTBR14")


def judge(relocation: Relocation, symbol: Symbol, build: Build) -> Verdict | None:
    """The fault in a reference, or None if it links without a text relocation."""
    if not relocation.section.loaded or symbol.binding is Binding.CONSTANT:
        return None
    if relocation.kind.is_tls:
        return _judge_tls(relocation, symbol, build)
    if not build.needs_pic:
        return None
    if relocation.kind in (Kind.ABSOLUTE, Kind.ABSOLUTE_NARROW, Kind.GOT_SLOT_ABSOLUTE):
        return judge_absolute(relocation)
    if relocation.kind in (Kind.PC_RELATIVE, Kind.GOT_RELATIVE):
        return _judge_relative(relocation, symbol, build)
    return None


def heeds_binding(relocation: Relocation, build: Build) -> bool:
    """Whether the verdict may depend on other units."""
    return relocation.kind in _HEEDING_BINDINGS and (build.needs_pic or relocation.kind.is_tls)


def linked(symbol: Symbol, linkage_of: Callable[[str], Linkage]) -> Symbol:
    """A unit's symbol as the linker sees it, once it has read the other units."""
    name = symbol.name if symbol.link_name is None else symbol.link_name
    if symbol.common and symbol.binding is Binding.EXPORTED and linkage_of(name).binding is Binding.LOCAL:
        return replace(symbol, binding=Binding.LOCAL)
    if symbol.defined or symbol.binding not in (Binding.EXTERN, Binding.UNKNOWN) or not name:
        return symbol
    linkage = linkage_of(name)
    symbol = replace(
        symbol, definitions=linkage.places, foreign=linkage.is_foreign, seems_hidden=linkage.seems_hidden
    )
    # A weak reference is written for links that leave the definition out.
    if linkage.binding is Binding.EXTERN or symbol.weak:
        return symbol
    return replace(symbol, binding=linkage.binding, defined=True)


def binds_locally(symbol: Symbol, build: Build) -> bool:
    """Whether every reference is known to reach a definition in the module being linked."""
    if symbol.binding is Binding.LOCAL:
        return True
    matching = (glob for glob in build.local_symbols if fnmatchcase(symbol.name, glob.removeprefix("!")))
    glob = next(matching, "!")  # the first match decides, and `!` exports
    # Whoever names symbols vouches for them, though the tree may not show where they come from.
    if not glob.startswith("!") and not (glob == "*" and symbol.foreign):
        return True
    if symbol.binding is Binding.EXPORTED:
        return build.symbolic or build.link is not Link.SHARED
    # Whoever states -Bsymbolic vouches for the library's own symbols. A weak one may be defined nowhere.
    return build.symbolic and not symbol.weak and not symbol.foreign


def judge_absolute(relocation: Relocation) -> Verdict | None:
    if relocation.kind is Kind.ABSOLUTE and relocation.section.writable:
        return None
    return Verdict("read-only-pointer" if relocation.use is Use.DATA else "absolute-address")


def _judge_relative(relocation: Relocation, symbol: Symbol, build: Build) -> Verdict | None:
    if binds_locally(symbol, build):
        return None
    if relocation.section.writable and relocation.name in _PATCHABLE_DISTANCES:
        return None
    if symbol.defined and relocation.name in _BOUND_IN_THE_LINK:
        return None
    rule = "call-without-plt" if relocation.use is Use.CALL else "preemptible-reference"
    if build.link is Link.PIE:
        return Verdict(rule, f"`{symbol.name}` is not defined in the program itself")
    if symbol.foreign:
        return Verdict(
            rule, f"`{symbol.name}`, which the library's sources do not define, comes from another module"
        )
    if symbol.binding is not Binding.EXPORTED:
        return Verdict(rule, f"`{symbol.name}` is exported or comes from another module")
    if "link" in build.assumed:
        return Verdict(
            rule, f"the library is linked without -Bsymbolic or {ANY_VERSION_SCRIPT} that hides it"
        )
    return Verdict(rule)


def _judge_tls(relocation: Relocation, symbol: Symbol, build: Build) -> Verdict | None:
    if relocation.kind is Kind.TLS_INITIAL_EXEC_ABSOLUTE:
        if build.link is Link.SHARED:
            return Verdict("tls-model")
        # In a program the linker turns this into local-exec, but only for the program's own variable.
        if build.link is Link.PIE and not _in_program(symbol, build):
            return Verdict("tls-model", f"`{symbol.name}` is not defined in the program itself")
    if relocation.kind is Kind.TLS_LOCAL_EXEC:
        if build.link is Link.SHARED:
            return Verdict("tls-model")
        if not _in_program(symbol, build):
            return Verdict("tls-model", f"`{symbol.name}` is not defined in the program itself")
    return None


def _in_program(symbol: Symbol, build: Build) -> bool:
    return symbol.defined or binds_locally(symbol, build)
