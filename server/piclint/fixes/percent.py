"""A register takes `%%` in extended asm, and `%` in basic asm."""

import re

from piclint.analysis.site import Fault
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.strategy import rewrite
from piclint.model.statement import Form
from piclint.targets.x86 import X86
from piclint.targets.x86.registers import is_register

_PERCENTS = re.compile(r"(%+)([a-zA-Z]\w*)")


@rewrite
def mend_percents(draft: Draft, fault: Fault) -> str | None:
    """All of the statement's at once, since it builds only when none is left."""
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
