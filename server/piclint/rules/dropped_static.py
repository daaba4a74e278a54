from collections.abc import Iterator

from piclint.analysis.site import Fault, Site
from piclint.fixes.attributes import mark_used
from piclint.fixes.x86.operands import as_operands
from piclint.rules.base import Example, Rule


def check(site: Site) -> Iterator[Fault]:
    reported = set()
    for reference in site.references:
        symbol = reference.symbol
        if not symbol.discardable or reference.operand is not None or symbol.name in reported:
            continue
        reported.add(symbol.name)
        is_certain = site.build.optimised or site.build.clang  # gcc keeps most statics at -O0
        yield Fault(
            reference.text,
            f"only asm text names the static `{symbol.name}`, so the compiler discards it and the link fails",
            "declare it with `__attribute__((used))`, or pass it as an operand",
            conditions=() if is_certain else ("it is optimised, or built with clang",),
            symbol=symbol,
            reference=reference,
        )


RULE = Rule(
    name="dropped-static",
    summary="A static that only asm text names, so the compiler discards it",
    explanation="""
        The compiler does not read templates. If nothing else uses a static, it is left out of the object,
        and the link ends with an undefined reference, or quietly binds to some other symbol of that name.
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
