"""AT&T's syntax or Intel's: which of them the builds of an x86 template may use."""

import re

from piclint.analysis.site import Site
from piclint.model.assembly import Instruction, Placeholder
from piclint.model.statement import Form
from piclint.targets.x86.mnemonics import stem_of

_CHOICE = re.compile(r"(?<!%)\{(.*\||[bwlq]\})")
_ATT_OPERAND = re.compile(r"%[a-zA-Z]{2}|\(%|\$")


def is_for_intel(site: Site) -> bool:
    """Whether the unit is built with -masm=intel. A template that ends in that syntax is meant for it."""
    switches = re.findall(r"\.(att|intel)_syntax", site.statement.template.text.lower())
    return "intel" in site.target.initial_modes(site.build) or switches[-1:] == ["intel"]


def may_also_be_intel(site: Site) -> bool:
    """Whether a template that was read as AT&T's could be assembled under -masm=intel, as `call f` can."""
    if not site.target.has_dialects or site.statement.form is Form.FILE or is_for_intel(site):
        return False
    template = site.statement.template.text
    is_att = _ATT_OPERAND.search(template) or not all(map(_has_no_suffix, site.listing.instructions))
    return _CHOICE.search(template) is not None or not is_att


def in_its_dialects(site: Site, att: str, intel: str) -> str:
    """A line for a template that may serve -masm=intel as it is."""
    has_choices = _CHOICE.search(site.statement.template.text)
    serves_both = has_choices or all(map(_means_the_same, site.listing.instructions))
    return f"{{{att}|{intel}}}" if serves_both and site.statement.form is Form.EXTENDED else att


def _has_no_suffix(instruction: Instruction) -> bool:
    return stem_of(instruction.mnemonic) == instruction.mnemonic


def _means_the_same(instruction: Instruction) -> bool:
    """In both, as `cpuid` and `pop %0` do."""
    arguments = instruction.arguments
    is_lone_operand = len(arguments) == 1 and isinstance(arguments[0], Placeholder)
    return not arguments or (is_lone_operand and _has_no_suffix(instruction))
