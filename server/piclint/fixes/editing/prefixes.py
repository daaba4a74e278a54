"""An x86 prefix belongs to the next instruction, so no new code may come between the two."""

import re

from piclint.analysis.site import Site
from piclint.assembly.arithmetic import evaluate
from piclint.model.assembly import Data, Instruction, Item
from piclint.model.statement import Statement
from piclint.targets.x86 import X86

LONGEST_RUN = 80  # characters

_BYTES = (0xF0, 0xF2, 0xF3, 0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, *range(0x40, 0x50))
_WORD = r"lock|rep\w*|(?:data|addr)(?:16|32)|rex(?:64|\.[wrxb]+)?|notrack|bnd|xacquire|xrelease|[c-gs]s"
_BYTE = rf"\.byte\s+(?:{'|'.join(f'{each:#x}|{each}' for each in _BYTES)})"
_IN_TEMPLATE = re.compile(rf"(?i)(?:\b(?:{_WORD})[\s;]*)+$")
_AT_END = re.compile(rf"(?i)(?:^|[;:\n])\s*(?:{_WORD}|{_BYTE})[\s;]*\Z")


def start_of_prefixes(template: str, start: int) -> int:
    """Of the instruction whose own line begins at `start`."""
    found = _IN_TEMPLATE.search(template, max(start - LONGEST_RUN, 0), start)
    return found.start() if found else start


def follows_prefix_byte(site: Site, item: Item) -> bool:
    position = site.listing.positions[item]
    before = site.listing.items[position - 1] if position and isinstance(item, Instruction) else None
    if not (isinstance(site.target, X86) and isinstance(before, Data) and before.values):
        return False
    return before.size == 1 and evaluate(before.values[-1], site.listing.assignments) in (None, *_BYTES)


def ends_with_prefix(statement: Statement) -> bool:
    """Then it is meant for the first instruction of another statement."""
    text = statement.template.text
    return _AT_END.search(text, max(len(text) - LONGEST_RUN, 0)) is not None
