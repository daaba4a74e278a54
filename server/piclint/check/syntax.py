"""Where no command says, a unit's own text shows whether it is built with -masm=intel."""

import re
from collections.abc import Iterator
from dataclasses import replace

from piclint.languages.unit import Unit
from piclint.model.build import Build
from piclint.model.statement import Form
from piclint.targets import TARGETS
from piclint.targets.foreign import has_x86_register
from piclint.targets.x86.mnemonics import split_mnemonic

_CHOOSES_SYNTAX = re.compile(r"\.(intel|att)_syntax|\{.*\|")
_INSTRUCTION = re.compile(r"(?m)(?:^|[;:])[ \t]*(\w+)[ \t]+([^;#\n]*)")
_ONLY_INTEL = re.compile(r"^[^%$(]*,[^%$(]*$|(?:^|[\s,:])\[")  # to AT&T, two places in memory; or a bracket
_BARE_REGISTER = re.compile(r"(?<![\w%.$\\])(?:[er]?[abcd]x|[er](?:[sd]i|[sb]p)|[abcd][lh])\b")


def with_guessed_syntax(build: Build, unit: Unit) -> Build:
    """AT&T syntax would take `mov eax, 1` for a move from memory to memory."""
    if build.configured or not TARGETS[build.target].has_dialects:
        return build
    texts = [each.template.text for each in unit.statements if each.form is not Form.FILE]
    if any(_CHOOSES_SYNTAX.search(text) or has_x86_register(text) for text in texts):
        return build
    names = {name for text in texts for name in _bare_registers(text)}
    if not names or any(map(unit.declarations.symbol, sorted(names))):
        return build
    return replace(build, machine_flags=(*build.machine_flags, "-masm=intel"))


def _bare_registers(text: str) -> Iterator[str]:
    """In instructions that AT&T syntax cannot mean. Elsewhere a `%` may only have been forgotten."""
    for mnemonic, arguments in _INSTRUCTION.findall(text.lower()):
        if split_mnemonic(mnemonic) == (mnemonic, "") and _ONLY_INTEL.search(arguments):
            yield from _BARE_REGISTER.findall(arguments)
