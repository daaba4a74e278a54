"""Reads the edited text, and compares each of its items with what the repair meant it to be."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from piclint.analysis.nasm import Assembled
from piclint.fixes.agreement import in_order, overlap
from piclint.fixes.nasm.macros import is_ours
from piclint.fixes.nasm.patch import Patch, Shift
from piclint.languages.nasm.reader import Inputs, read_nasm
from piclint.languages.nasm.tokens import CannotFollowError
from piclint.languages.nasm.values import Value
from piclint.model.assembly import Instruction, Opaque
from piclint.model.findings import Edit
from piclint.model.source import SourceFile, decode, encode


def objection(codes: Sequence[Assembled], patch: Patch, definitions: Iterable[Edit]) -> str | None:
    edits = {*patch.claims, *definitions}
    if overlap(edits):
        return "its edits would overlap"
    for old in codes:
        try:
            new = Assembled(read_nasm(_edited(old.reading.inputs, edits)), old.site.build, old.site.linkage)
        except CannotFollowError:
            return "the edited text could not be read"
        shifts = [each for each in patch.shifts if each.code is old]
        pairs = zip_longest(_meanings(old, shifts, patch), _meanings(new, [], patch))
        if changed := next((before or after for before, after in pairs if _differ(before, after)), None):
            return f"it would change `{changed[0]}`"
        if len(new.faults) > len(old.faults) - len({*old.faults} & {*patch.faults}):
            return "it would not remove the relocation"
    return None


def _differ(before: tuple[str, object] | None, after: tuple[str, object] | None) -> bool:
    return before is None or after is None or before[1] != after[1]


def _edited(inputs: Inputs, edits: set[Edit]) -> Inputs:
    def changed(file: SourceFile) -> SourceFile:
        data = bytearray(encode(file.text))
        for edit in sorted((each for each in edits if each.path == file.path), key=in_order, reverse=True):
            data[edit.start : edit.end] = encode(edit.text)
        return SourceFile(file.path, decode(bytes(data)))

    includes = {name: changed(file) for name, file in inputs.includes.items()}
    return inputs._replace(main=changed(inputs.main), includes=includes)


def _meanings(code: Assembled, shifts: list[Shift], patch: Patch) -> Iterator[tuple[str, object]]:
    """Each item's text, and what it does."""
    by_position: dict[int, list[Shift]] = defaultdict(list)
    for shift in shifts:
        by_position[shift.position].append(shift)
    for position, item in enumerate(code.items):
        text = item.text.text
        if is_ours(code, position) or (patch.added and tuple(text.split()) in patch.added):
            continue
        if not isinstance(item, Instruction):
            yield text, isinstance(item, Opaque) or text
            continue
        values = [
            _shifted(*each, by_position.get(position, ())) for each in enumerate(code.reading.values[item])
        ]
        is_address = item.mnemonic == "lea" or (item.mnemonic == "mov" and "[" not in text)
        action = "address" if is_address else (item.mnemonic, item.prefixes, text.count("["))
        yield text, (action, values if not is_address else _as_address(values))


def _as_address(values: list[Value]) -> object:
    """`mov eax, x` may become `lea rax, [x]`."""
    return values[0], [[name[1:] for name in each.terms] for each in values[1:]]


def _shifted(argument: int, value: Value, shifts: Iterable[Shift]) -> Value:
    for each in shifts:
        if each.argument == argument or (each.argument is None and "esp" in value.terms):
            value = value.plus(each.by)
    if any(name.startswith("..@PIC_") for name in value.terms):  # the labels at which the PC is taken
        return value._replace(terms={k: v for k, v in value.terms.items() if not k.startswith("..@PIC_")})
    return value
