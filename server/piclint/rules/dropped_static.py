from collections.abc import Iterator
from dataclasses import replace

from piclint.analysis.site import Fault, Site
from piclint.fixes.attributes import mark_used
from piclint.fixes.x86.operands import as_operands
from piclint.model.build import Build, Link
from piclint.model.compiler import value_of
from piclint.model.symbols import Binding, Symbol
from piclint.platforms.elf.judge import binds_locally
from piclint.rules.base import Example, Rule


def check(site: Site) -> Iterator[Fault]:
    reported = set()
    for reference in site.references:
        symbol = reference.symbol
        if reference.operand is not None or symbol.name in reported:
            continue
        if symbol.discardable:
            subject, culprit, conditions = f"the static `{symbol.name}`", "the compiler", _if_optimised(site)
        elif flag := _dropping_flag(site, symbol):
            subject, culprit, conditions = f"`{symbol.name}`", flag, _if_unused_elsewhere(site, symbol, flag)
        else:
            continue
        reported.add(symbol.name)
        yield Fault(
            reference.text,
            f"only asm text names {subject}, so {culprit} discards it and the link fails",
            "declare it with `__attribute__((used))`, or pass it as an operand",
            conditions=conditions,
            symbol=symbol,
            reference=reference,
        )


def _if_optimised(site: Site) -> tuple[str, ...]:
    """gcc keeps most statics at -O0."""
    return () if site.build.optimised or site.build.clang else ("it is optimised, or built with clang",)


def _dropping_flag(site: Site, symbol: Symbol) -> str | None:
    """The flag that lets the compiler treat a global as a static."""
    build = site.build
    if not (build.configured and symbol.unused) or symbol.static or symbol.name == "main":
        return None
    # clang reads the asm at file scope for symbols, and gcc drops no global at -O0.
    if site.statement.function is None if build.clang else not build.optimised:
        return None
    if build.compiler.is_on("lto"):
        return None if _is_exported(symbol, build) else "-flto"
    return "-fwhole-program" if build.compiler.is_on("whole-program") and not build.clang else None


def _is_exported(symbol: Symbol, build: Build) -> bool:
    if build.link is not Link.SHARED:
        return False
    # -Bsymbolic and protected visibility bind a symbol locally, and still export it.
    is_protected = symbol.protected or value_of(build.compiler.flags, "-fvisibility=") == "protected"
    return is_protected or not binds_locally(symbol, replace(build, symbolic=False))


def _if_unused_elsewhere(site: Site, symbol: Symbol, flag: str) -> tuple[str, ...]:
    if flag != "-flto":
        return ()
    may_be_exported = site.build.link is not Link.SHARED and symbol.binding is not Binding.LOCAL
    return ("no other unit uses it" + ", and the program does not export it" * may_be_exported,)


RULE = Rule(
    name="dropped-static",
    summary="A static that only asm text names, so the compiler discards it",
    explanation="""
        The compiler does not read templates. If nothing else uses a static, it is left out of the object,
        and the link ends with an undefined reference, or quietly binds to some other symbol of that name.

        Where the compile database has -flto, the same befalls any function or variable that the link does
        not export. That is a warning, since another unit may use it. With -fwhole-program it is an error.
    """,
    example=Example(
        target="x86-64",
        faulty="""
            static const int answer = 42;
            int get(void) { int v; __asm__("movl answer(%%rip), %0" : "=r"(v)); return v; }
        """,
        correct="""
            static const int answer __attribute__((used)) = 42;
            int get(void) { int v; __asm__("movl answer(%%rip), %0" : "=r"(v)); return v; }
        """,
    ),
    check=check,
    rewrites=(mark_used, as_operands),
    pic_only=False,
)
