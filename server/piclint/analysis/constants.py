"""Tells, from how it is spelt and used, that a name which nothing declares is a constant and no address.

Offsets and flags often come from a header that the build generates.
"""

import re

from piclint.model.assembly import Immediate, Instruction, Memory, Register
from piclint.model.references import Reference
from piclint.model.symbols import Binding, Kind

_STACK = {Register(name) for name in ("esp", "rsp")}
_LIKE_AN_OFFSET = re.compile(r"_*[a-z]?[A-Z][A-Z\d]+(_\w*)?")  # PT_EIP, TASK_state, oESP
_LIKE_A_NUMBER = re.compile(r"_*[A-Z][A-Z\d]*(_+[A-Z\d]+)+|_*(NR|SYS)_\w+")
_BIT_OPERATION = re.compile(r"(and|x?or|test|bt[src]?|s[ha][lr]|r[oc][lr]|imul|int|ret|enter)[bwlq]?")
# Nothing that is position-independent fits an address in these.
_TOO_FEW_BITS = 16


def is_used_as_constant(reference: Reference) -> bool:
    symbol, field, item = reference.symbol, reference.field, reference.item
    absolute = reference.relocation.kind in (Kind.ABSOLUTE, Kind.ABSOLUTE_NARROW)
    if symbol.binding is not Binding.UNKNOWN or not absolute:
        return False
    argument = field.argument
    if isinstance(argument, Memory):  # a field of a structure
        based = argument.base is not None or argument.segment in ("fs", "gs")
        return argument.base in _STACK or (based and _LIKE_AN_OFFSET.fullmatch(symbol.name) is not None)
    if _LIKE_A_NUMBER.fullmatch(symbol.name) or field.bits <= _TOO_FEW_BITS:
        return True
    if not isinstance(argument, Immediate) or not isinstance(item, Instruction):
        return False
    return _BIT_OPERATION.fullmatch(item.mnemonic) is not None or item.arguments[-1] in _STACK
