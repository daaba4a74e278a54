"""What a repair cannot show about the routines whose length it changes."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import pairwise

from piclint.analysis.nasm import Assembled, Faulty
from piclint.fixes.editing.encoded import may_count_on_x86
from piclint.fixes.editing.lengths import length_doubt, length_premises
from piclint.fixes.editing.reach import CHANGES
from piclint.fixes.editing.source import KEPT_FILES
from piclint.fixes.nasm.macros import is_ours
from piclint.fixes.nasm.patch import Patch
from piclint.fixes.x86.routines import Routine, code_in, routine_of
from piclint.fixes.x86.stack import keeps_data_below, lacks_stack
from piclint.languages.nasm.recorder import DATA_SIZES
from piclint.languages.nasm.tokens import is_name, tokens_in
from piclint.languages.nasm.values import Value
from piclint.model.assembly import Argument, Data, Immediate, Instruction, Label, Memory, Opaque, Register
from piclint.model.findings import Fact, Premise
from piclint.model.source import SourceFile, Span
from piclint.model.symbols import Kind
from piclint.targets.x86.mnemonics import is_branch
from piclint.targets.x86.registers import GENERAL

SHORT_REACH = 127
REFERENCE = 4  # the most bytes that a repair adds to the instruction itself

_ALWAYS_SHORT = re.compile(r"loop\w*|j[er]?cxz")
_NO_STACK = "the routine may keep data below `esp`, or use it for something else"
_SIZED = "the instruction sets the size of its address"
_WIDE_ADDRESS = re.compile(r"(?i)\[[^]]*\bqword\b")
_DATA = re.compile(r"(?i)(?:times\s[^;\n]*?\s)?(d[bwdq])\s([^;\n]*)[^\n]*(?:\s|;[^\n]*)*")
_NUMBER = re.compile(r"(?i)(?:0x|\$)([\da-f]+)|(\d[\da-f]*)h|(\d+)")
_FORCED_BYTE = re.compile(r"(?i)\[\s*byte\b(?!\s*esp\s*\])[^]]*\besp\b")
_DEFAULT = re.compile(r"%(?i:ifndef)\s+(\w+)(?:\s|;.*)+%\w*(?i:define|assign)\s+\1\b")
_COUNT = re.compile(r"(?i)(?:%rep|\btimes)\s([^;\n]*)")
_ESP, _EBP = Register("esp"), Register("ebp")


def weigh(patch: Patch, code: Assembled, growth: Mapping[int, int]) -> None:
    """`growth` is the most bytes that are added, by position. The other faults may be repaired too."""
    site, items = code.site, [code.items[at] for at in sorted(growth)]
    together = dict.fromkeys((each.position for each in code.faults), REFERENCE) | dict(growth)
    for item in items:
        patch.doubts += filter(None, [length_doubt(site, item)])
        patch.doubts += [_NO_STACK] * (site.target.pointer_size == 4 and lacks_stack(site, item))
        patch.doubts += [_SIZED] * bool(_WIDE_ADDRESS.search(item.text.text))
        patch.premises |= length_premises(site, item)
    for fault in (each for each in code.faults if each.position in growth and _may_be_copied(code, each)):
        patch.doubts.append(f"a program may copy `{fault.name}`, and the repair would miss that copy")
    for routine in dict.fromkeys(routine_of(site, item) for item in items):
        patch.doubts += _doubts_about(code, routine, together if any(growth.values()) else {})
        patch.premises |= {Premise(Fact.ENTERED_AT_START, each.name) for each in routine.entries}


def _may_be_copied(code: Assembled, fault: Faulty) -> bool:
    """nasm reaches a file's own variable directly, exported or not. On i386 the old code did so too."""
    site, reference = code.site, fault.reference
    name, label = reference.symbol.name, site.listing.label(reference.symbol.name, reference.item)
    if reference.kind is not Kind.ABSOLUTE_NARROW or label is None or not label.section.writable:
        return False
    is_sized = "sized" in site.listing.attributes.get(name, ())
    return is_sized and not site.binds_locally(site.symbols.resolve(name))


def _doubts_about(code: Assembled, routine: Routine, growth: Mapping[int, int]) -> Iterator[str]:
    for at in (each for each in routine.positions if not is_ours(code, each)):
        item = code.items[at]
        if isinstance(item, Opaque | Data) and _may_jump(code, at):
            yield f"`{item.text.text}` may be a jump, {CHANGES}"
        if isinstance(item, Instruction) and _is_short(item) and _distance(code, at, growth) > SHORT_REACH:
            yield f"`{item.text.text}` may no longer reach its label"
        if isinstance(item, Instruction):
            yield from _of_open_macros(code, at, at in growth)
            if _FORCED_BYTE.search(item.text.text):
                yield f"`{item.text.text}` has no room for the offset that a push adds"
    if routine.jumps_anywhere and not code_in(code.site).taken.isdisjoint(routine.items):
        yield f"the routine computes a jump, {CHANGES}"
    if code.site.target.pointer_size == 4 and (keeps_data_below(routine) or _may_lack_stack(code, routine)):
        yield _NO_STACK


def _of_open_macros(code: Assembled, position: int, is_edited: bool) -> Iterator[str]:
    """The command line may override a default, and with it a register, a scale or a number of rounds."""
    item, tokens = code.items[position], code.reading.entries[position].tokens
    for at, token in enumerate(tokens):
        is_scale = is_edited and any(each.text == "*" for each in tokens[max(at - 1, 0) : at + 2])
        if is_scale or token.text.lower() in GENERAL:
            names = (use.text for value, use in pairwise(token.trail) if use.text in _defaults(value.file))
            yield from (f"another build may give `{name}` another value" for name in names)
    if isinstance(item, Instruction) and _is_short(item):
        file = item.text.origin_at(0).span.file
        for name in _defaults(file).intersection(re.findall(r"\w+", " ".join(_COUNT.findall(file.text)))):
            yield f"`{item.text.text}` may not reach in a build with another `{name}`"


def offset_doubts(code: Assembled, fault: Faulty) -> Iterator[str]:
    """For an address as an operand, whose offset the repair writes out in digits."""
    if isinstance(fault.reference.field.argument, Memory):
        return
    tokens, start = code.reading.entries[fault.position].tokens, code.items[fault.position].text.origin_at(0)
    commas = [at for at, token in enumerate(tokens) if token.text == ","]
    for token in tokens[commas[-1] if commas else 0 :]:
        macros = [use.text for use in token.trail if is_name(use.text)] * (not is_name(token.text))
        constants = [token.text] * any(name.endswith(token.text) for name in code.reading.constants)
        for name in (each for each in (*macros, *constants) if not _is_settled(code, each, start.outermost)):
            yield f"`{name}` may have another value in another build, or none yet on nasm's first pass"


def _is_settled(code: Assembled, name: str, use: Span) -> bool:
    """Whether its one definition is a number, above the use and under no `%if`."""
    word = re.escape(name)
    head = rf"%\w*(?:define|assign)[ \t]+{word}\b|{word}:?[ \t]+equ\b"
    defines = re.compile(rf"(?im)^[ \t]*(?:{head})([^;\r\n]*)")
    found = [(file, each) for file in code.reading.inputs.files for each in defines.finditer(file.text)]
    if len(found) != 1:
        return False
    file, definition = found[0]
    before = file.text[: definition.start()].lower()
    is_plain = not any(is_name(each.text) for each in tokens_in(definition[1]))
    is_above = file.path != use.file.path or definition.start() < use.start
    return is_plain and is_above and before.count("%if") == before.count("%endif")


@lru_cache(maxsize=KEPT_FILES)
def _defaults(file: SourceFile) -> frozenset[str]:
    return frozenset(_DEFAULT.findall(file.text))


def _may_jump(code: Assembled, position: int) -> bool:
    """One item stands for all the lines of plain numbers that follow each other."""
    item = code.items[position]
    if not _DATA.match(item.text.text):
        return False
    file, start, _ = item.text.origin_at(0).span
    spelt = b""
    while line := _DATA.match(file.text, start):
        numbers = [_NUMBER.fullmatch(each.strip()) for each in line[2].split(",")]
        if None in numbers:
            return True
        size, start = DATA_SIZES[line[1].lower()], line.end()
        values = (int(each[3]) if each[3] else int(each[1] or each[2], 16) for each in numbers if each)
        spelt += b"".join((each % 256**size).to_bytes(size, "little") for each in values)
    return not spelt or may_count_on_x86(spelt)


def _is_short(item: Instruction) -> bool:
    return bool(_ALWAYS_SHORT.fullmatch(item.mnemonic)) or "short" in item.text.text.lower().split()


def _distance(code: Assembled, jump: int, growth: Mapping[int, int]) -> int:
    """At most, after the repair. It is 0 if nothing in between grows."""
    target = code_in(code.site).routines.within.successors[jump][-1]
    between = range(min(jump, target), max(jump, target) + 1)
    if target < 0 or not any(at in growth for at in between):
        return 0
    padding = sum(each.alignment for each in code.site.listing.fillers if each.position in between)
    return padding + sum(_length(code, at) + growth.get(at, 0) for at in between)


def _length(code: Assembled, position: int) -> int:
    item = code.items[position]
    if not isinstance(item, Instruction):
        return 0 if isinstance(item, Label) else SHORT_REACH
    text = item.text.text.lower()
    opcode = 6 if re.search(r"[xyz]mm", text) else 4 + (code.site.target.pointer_size == 8)
    operands = zip(item.arguments, code.reading.values[item], strict=True)
    return opcode + len(item.prefixes) + sum(_extra_bytes(item, *each) for each in operands)


def _extra_bytes(item: Instruction, argument: Argument, value: Value) -> int:
    if isinstance(argument, Memory):
        is_small = argument.base and value.number is not None and abs(value.number) < 128
        is_plain = len(value.terms) == (argument.base is not None) + (argument.index is not None)
        return 2 if is_small and is_plain and "dword" not in item.text.text.partition("[")[2].lower() else 6
    if isinstance(argument, Immediate):
        is_byte = value.constant is not None and abs(value.constant) < 128
        return 1 if is_byte and item.mnemonic not in ("mov", "test") else 4 if is_byte else 8
    return 0 if isinstance(argument, Register) else 2


def _may_lack_stack(code: Assembled, routine: Routine) -> bool:
    """The call that fetches the PC writes below `esp`."""
    instructions = [each for each in routine.items if isinstance(each, Instruction)]
    moves = [each for each in instructions if each.arguments[-1:] == (_ESP,)]
    has_frame = any(each.arguments == (_ESP, _EBP) for each in instructions)
    allocates = any(each.mnemonic in ("sub", "add", "lea", "and") for each in moves)
    below = {"esp", *["ebp"] * (has_frame and not allocates)}
    for at, each in enumerate(instructions):
        depth = max(
            (-(v.number or 0) for v in code.reading.values[each] if below & v.terms.keys()), default=0
        )
        if depth > 0 and not (each.mnemonic == "lea" and _is_reserved(code, instructions[at:], depth)):
            return True
    stored = (each for each in instructions if each.mnemonic == "movd" or each.mnemonic == "xchg")
    return any(_ESP in each.arguments for each in stored) or any(map(_loads_from_data, moves))


def _is_reserved(code: Assembled, instructions: list[Instruction], depth: int) -> bool:
    """Whether `esp` moves past the address that the first of them takes, before anything is stored there."""
    pointer = instructions[0].arguments[-1]
    for each in instructions:
        if pointer == _ESP or depth <= 0:
            return True
        if is_branch(each.mnemonic) or any(
            isinstance(a, Memory) and a.base == pointer for a in each.arguments
        ):
            break
        amount = code.reading.values[each][0].constant if each.arguments[-1:] == (_ESP,) else 0
        depth -= {"sub": amount or 0, "add": -(amount or 0), "push": 4, "pop": -4}.get(each.mnemonic, 0)
    return False


def _loads_from_data(move: Instruction) -> bool:
    source = move.arguments[0]
    return move.mnemonic == "mov" and isinstance(source, Memory) and source.base not in (_ESP, _EBP)
