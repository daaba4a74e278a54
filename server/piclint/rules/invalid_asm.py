import re
from collections.abc import Iterator

from piclint.analysis.fit import suits_a_sibling
from piclint.analysis.site import Fault, Site
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.strategy import by_hand, rewrite
from piclint.fixes.portability import page_spelling
from piclint.fixes.x86.addressing import set_mnemonic
from piclint.model.assembly import Instruction, Refusal
from piclint.model.statement import Form
from piclint.platforms import machine_name
from piclint.rules.base import Example, Rule
from piclint.targets.x86 import X86
from piclint.targets.x86.registers import is_register
from piclint.targets.x86.widths import register_size

MAX_SLIPS = 2  # with more refusals, a file was written for some other target

_ADVISES_PERCENTS = re.compile(r"write `%%?[a-zA-Z]\w*`$")
_PERCENTS = re.compile(r"(%+)([a-zA-Z]\w*)")


def check(site: Site) -> Iterator[Fault]:
    own = site.dialect.refusals
    for refusal in _telling_refusals(site) if own is None else own:
        message = f"{refusal.message}, so this does not build"
        yield Fault(refusal.text, message, refusal.help, _if_built_here(site) if own is None else ())
    for reference, (message, advice) in site.objections.items():
        message += f", so this does not work on {machine_name(site.build)}"
        yield Fault(reference.text, message, advice, symbol=reference.symbol, reference=reference)
    yield from _without_prefix(site) if site.platform.symbol_prefix else ()


def _without_prefix(site: Site) -> Iterator[Fault]:
    for reference in site.references:
        symbol, name = reference.symbol, site.platform.symbol_prefix + reference.symbol.name
        declared = None if reference.operand else site.symbols.symbol(symbol.name)
        if declared is None or declared.renamed or site.symbols.label(symbol.name):
            continue
        if declared.source_name == symbol.source_name:  # and not `_x` for `x`, beside a C name `_x`
            message = f"the compiler names it `{name}` on {site.platform.name}, so the link fails"
            is_certain = symbol.defined and not reference.text.origin.expansions
            condition = f"nothing in the build adds the `_`, or defines `{symbol.name}`"
            advice = f"pass it as an operand, or write `{name}`"
            yield Fault(reference.text, message, advice, () if is_certain else (condition,), symbol=symbol)


def _telling_refusals(site: Site) -> list[Refusal]:
    """Code for the wrong target is refused line after line, and one finding says it all."""
    refusals = [] if site.statement.holes else site.refusals
    first_of_kind = {refusal.help: refusal for refusal in reversed(refusals)}
    told = [each for each in refusals if each in site.listing.refusals or each is first_of_kind[each.help]]
    first = next((each for each in told if _is_about_percents(site, each)), None)
    return [each for each in told if each is first or not _is_about_percents(site, each)]


def _is_about_percents(site: Site, refusal: Refusal) -> bool:
    """One fix mends all of these in a statement."""
    return site.statement.form is not Form.FILE and _ADVISES_PERCENTS.match(refusal.help) is not None


def _if_built_here(site: Site) -> tuple[str, ...]:
    """A tree holds files for both x86 targets, and only its build knows which are used."""
    if site.statement.form is not Form.FILE or site.build.configured or len(site.refusals) <= MAX_SLIPS:
        return ()
    suits = suits_a_sibling(site.statement, site.listing, site.target)
    return (f"this file is built for {site.target.name}",) if suits else ()


@rewrite
def mend_percents(draft: Draft, fault: Fault) -> str | None:
    """A register takes `%%` in extended asm, and `%` in basic asm. It builds only when all are mended."""
    site = draft.site
    is_extended = site.statement.form is Form.EXTENDED

    def is_wrong(match: re.Match[str] | None) -> bool:
        if match is None or len(match[1]) != 2 - is_extended or site.statement.form is Form.FILE:
            return False
        name = match[2].lower()
        if not isinstance(site.target, X86):
            return name in ("hi", "lo") or name.startswith(("pcrel_", "tprel_", "got_"))
        return is_register(name) and not (is_extended and re.fullmatch(r"k\d+", name))  # %k1 is an operand

    if not is_wrong(_PERCENTS.match(fault.text.text)):
        return None
    for match in filter(is_wrong, _PERCENTS.finditer(site.statement.template.text)):
        draft.rewrite(*match.span(1), "%%")
    return "Double the `%` of each register" if is_extended else "Write each register with a single `%`"


@rewrite
def widen_slot_load(draft: Draft, fault: Fault) -> str | None:
    """x86-64: a GOT slot holds 64 bits, whatever the size of its variable."""
    for load in (reference.item for reference in draft.site.references if reference.modifier == "gotpcrel"):
        if not isinstance(load, Instruction) or load.text is not fault.text:
            continue
        if load.mnemonic == "movl" and register_size(load.arguments[-1]) == 8:
            set_mnemonic(draft, load, "movq")
            return "Load the whole address, with `movq`"
    return None


RULE = Rule(
    name="invalid-asm",
    summary="A template that the compiler or assembler will refuse",
    explanation="""
        Repairs for PIC often bring these in: `(%rip)` with a single `%` in extended asm, a doubled one in
        basic asm, an operand that does not exist, or a register, instruction or modifier of the other x86
        target, or a size suffix that contradicts its register, as in `movl x@GOTPCREL(%rip), %rax`.
        The tools then complain about a temporary file, far from the cause.

        On Mach-O and Windows it also covers ELF's spellings, such as `:lo12:`, `@PLT` and `.type`, and on
        Mach-O a C name without its leading underscore.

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
    rewrites=(
        mend_percents,
        widen_slot_load,
        page_spelling,
        by_hand("it is not known what the template is meant to say"),
    ),
    pic_only=False,
)
