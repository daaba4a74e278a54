"""Old code writes one basic asm statement to a line, and counts on the compiler to put nothing between."""

import re

from piclint.analysis.registers.operands import Cell
from piclint.analysis.registers.values import stack_distance
from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.source import code_of
from piclint.model.assembly import Label
from piclint.model.statement import Form
from piclint.targets.load_store import undeclared_registers
from piclint.targets.x86 import X86

REACH = 4000  # characters, each way

_STATEMENT = r"(?:__)?asm(?:__)?\b[^;{}]*;[\s\\]*"
_RUN = re.compile(rf"\b(?:{_STATEMENT})+")
_RUN_AFTER = re.compile(rf"[^;{{}}]*;[\s\\]*((?:{_STATEMENT})*)")
_PLAIN = re.compile(r'(?:(?:__)?(?:asm|volatile)(?:__)?|[\s\\();:,"])*')
# General registers, the stack, and the instructions that use one or the flags without naming them.
_STATE = re.compile(
    r"%(?!st\b|[xyz]?mm\d)|(?:[\";:\n]|\\[nt]|\block\b)\s*"
    r"(?:push|pop|call|adc|sbb|set|cmov|j|loop|rc[lr]|[ls]ahf|i?mul|i?div"
    r"|rep|stos|lods|scas|movs[bwlq]\b|cmps|cpuid|rdtsc|int|sys|c[wdq]|clt|cmpxchg|fcmov|\.byte)",
    re.IGNORECASE,
)
_COUNTING = re.compile(r"\b(?:loop\w*\s+[\w.]+(?=[\s\";\\])|j[er]?cxz\b|jmp[lq]?\s+(?:\*%|\.\s*\+))")


@once_per_site
def shares_state(site: Site) -> bool:
    """Whether the asm statements just before and after one may pass registers or flags to it, or through it.

    Those may not parse yet, so this goes by their source text, and errs towards yes.
    """
    file, start, _ = site.statement.origin.outermost
    code = code_of(file)
    earlier = _RUN.finditer(code, max(start - REACH, 0), start)
    before = next((run for run in earlier if run.end() == start), None)
    after = _RUN_AFTER.match(code, start, code.find(";", start) + REACH)
    if after and _RUN.match(code, after.end(), after.end() + REACH):  # the run goes on out of reach
        return True
    runs = [
        span for span in (before and before.span(), after and after.span(1)) if span and span[0] < span[1]
    ]
    registers, items = site.registers, site.listing.items
    if runs and (registers is None or (before and items and registers.flags_live(items[0]))):
        return True
    return any(not _PLAIN.fullmatch(code, *run) or _STATE.search(file.text, *run) for run in runs)


@once_per_site
def jumps_across(site: Site) -> bool:
    """Whether another statement of the file has a jump that is computed or short, and may span this one."""
    if site.statement.form is Form.FILE:
        return False
    file, start, _ = site.statement.origin.outermost
    # All of a function counts, however long.
    first = min(start - REACH, file.text.rfind("\n}", 0, start))
    last = max(start + REACH, (file.text + "\n}").find("\n}", start))
    return len(_COUNTING.findall(file.text, max(first, 0), last)) > len(
        _COUNTING.findall(site.statement.template.text)
    )


def is_named_by_others(site: Site, label: str) -> bool:
    """Whether another statement refers to such a label, and has none of its own."""
    names = (f"{label}f", f"{label}b") if label.isdigit() else (label,)
    return site.statement.form is not Form.FILE and any(map(site.others.use_label, names))


def is_entered_by_others(site: Site) -> bool:
    """A jump from another statement would pass the code that sets up the operands."""
    labels = {item.name for item in site.listing.items if isinstance(item, Label)}
    return any(is_named_by_others(site, label) for label in sorted(labels))


def expected_by(site: Site) -> frozenset[Cell]:
    """The registers in which a statement finds or leaves a value, unknown to the compiler."""
    if not isinstance(site.target, X86):
        return frozenset(undeclared_registers(site.statement, site.listing))
    assert site.registers is not None
    end = site.registers.trace.end if "rsp" in site.registers.written else None
    is_stack_moved = end is not None and bool(stack_distance(end["rsp"]))
    return site.registers.expected() | frozenset(["rsp"] * is_stack_moved)
