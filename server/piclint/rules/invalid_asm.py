from collections.abc import Iterator

from piclint.analysis.fit import suits_a_sibling
from piclint.analysis.site import Fault, Site
from piclint.fixes.editing.strategy import by_hand
from piclint.fixes.percent import mend_percents
from piclint.fixes.x86.suffix import widen_slot_load
from piclint.model.assembly import Refusal
from piclint.model.statement import Form
from piclint.rules.base import Example, Rule

MAX_SLIPS = 2  # with more refusals, a file was written for some other target


def check(site: Site) -> Iterator[Fault]:
    own = site.dialect.refusals
    for refusal in _telling_refusals(site) if own is None else own:
        message = f"{refusal.message}, so this does not build"
        yield Fault(refusal.text, message, refusal.help, _if_built_here(site) if own is None else ())


def _telling_refusals(site: Site) -> list[Refusal]:
    """Code for the wrong target is refused line after line, and one finding says it all."""
    refusals = [] if site.statement.holes else site.refusals
    first_of_kind = {refusal.help: refusal for refusal in reversed(refusals)}
    return [each for each in refusals if each in site.listing.refusals or each is first_of_kind[each.help]]


def _if_built_here(site: Site) -> tuple[str, ...]:
    """A tree holds files for both x86 targets, and only its build knows which are used."""
    if site.statement.form is not Form.FILE or site.build.configured or len(site.refusals) <= MAX_SLIPS:
        return ()
    suits = suits_a_sibling(site.statement, site.listing, site.target)
    return (f"this file is built for {site.target.name}",) if suits else ()


RULE = Rule(
    name="invalid-asm",
    summary="A template that the compiler or assembler will refuse",
    explanation="""
        Repairs for PIC often bring these in: `(%rip)` with a single `%` in extended asm, a doubled one in
        basic asm, an operand that does not exist, or a register, instruction or modifier of the other x86
        target, or a size suffix that contradicts its register, as in `movl x@GOTPCREL(%rip), %rax`.
        The tools then complain about a temporary file, far from the cause.

        When no target is stated, only a template that every plausible target refuses is reported.
    """,
    example=Example(
        target="x86-64",
        faulty="""
            extern int width;
            int *find(void) { int *p; __asm__("movq width@GOTPCREL(%rip), %0" : "=r"(p)); return p; }
        """,
        correct="""
            extern int width;
            int *find(void) { int *p; __asm__("movq width@GOTPCREL(%%rip), %0" : "=r"(p)); return p; }
        """,
    ),
    check=check,
    rewrites=(mend_percents, widen_slot_load, by_hand("it is not known what the template is meant to say")),
    pic_only=False,
)
