from collections.abc import Iterator

from piclint.analysis.site import Fault, Site
from piclint.fixes.editing.strategy import by_hand
from piclint.fixes.x86.got import through_got, through_got_saving
from piclint.fixes.x86.operands import as_operands
from piclint.fixes.x86.rip_relative import rip_relative
from piclint.fixes.x86.routine_base import from_routine_base
from piclint.model.references import Reference
from piclint.model.symbols import Kind
from piclint.rules.base import Example, Rule
from piclint.rules.linking import access_advice, reference_fault, refused


def check(site: Site) -> Iterator[Fault]:
    too_rigid = dict(refused(site, RULE.name))
    for reference in site.references:
        if reference.operand is not None:
            continue
        if message := _mismatch(reference) or site.target.broken_tls_sequence(
            reference, site.listing, site.build
        ):
            yield reference_fault(reference, message, _advice(site, reference))
        elif reference in too_rigid:
            message = _model_message(site, reference)
            yield reference_fault(reference, message, _advice(site, reference), too_rigid[reference])


def _advice(site: Site, reference: Reference) -> str:
    if reference.symbol.thread_local is False:
        return "drop the modifier, or declare the variable thread-local"
    return access_advice(site, RULE.name, reference)


def _model_message(site: Site, reference: Reference) -> str:
    name, product = reference.symbol.name, site.build.link.product
    if reference.kind is Kind.TLS_LOCAL_EXEC:
        return f"`{name}` is reached by local-exec TLS, which works only for a program's own variables"
    return f"`{name}` is reached through the absolute address of its GOT slot, which {product} cannot hold"


def _mismatch(reference: Reference) -> str | None:
    name, kind = reference.symbol.name, reference.kind
    if not reference.relocation.section.loaded or kind is Kind.CONSTANT:
        return None
    if reference.symbol.thread_local and not kind.is_tls:
        return f"`{name}` is thread-local, but addressed as an ordinary variable"
    if reference.symbol.thread_local is False and kind.is_tls:
        return f"`{name}` is addressed as thread-local, which it is not, so the link fails"
    return None


RULE = Rule(
    name="tls-model",
    summary="A thread-local access that this link does not allow, or a broken TLS sequence",
    explanation="""
        Local-exec (`@tpoff`, `@ntpoff`) builds a variable's offset from the thread pointer into the code.
        Only a program knows that offset, and only for its own variables. A shared library needs at least
        initial-exec, which loads the offset from the GOT.

        The rule also reports a thread-local that is addressed as an ordinary variable, the reverse, and
        sequences that differ from the fixed forms which the linker rewrites. An operand avoids them all.
    """,
    example=Example(
        target="x86-64",
        faulty="""
            __thread int last_error;
            int get(void) { int e; __asm__("movl %%fs:last_error@tpoff, %0" : "=r"(e)); return e; }
        """,
        correct="""
            __thread int last_error;
            int get(void) { int e; __asm__("movl %1, %0" : "=r"(e) : "m"(last_error)); return e; }
        """,
    ),
    check=check,
    rewrites=(
        as_operands,
        from_routine_base,
        rip_relative,
        through_got,
        through_got_saving,
        by_hand("the whole TLS sequence has to be replaced"),
    ),
    pic_only=False,
)
