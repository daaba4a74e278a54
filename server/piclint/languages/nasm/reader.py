"""Reads a NASM file in one configuration. What it cannot follow, it refuses whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from piclint.languages.nasm.blocks import Block, blocks_of
from piclint.languages.nasm.items import Items, Written
from piclint.languages.nasm.preprocessor import Preprocessor, Run, bits_of, located
from piclint.languages.nasm.recorder import Entry, Recorder
from piclint.languages.nasm.tokens import CannotFollowError
from piclint.languages.nasm.values import Value
from piclint.languages.unit import KnownSymbols
from piclint.model.assembly import Instruction, Item, Listing, Register
from piclint.model.build import Macros
from piclint.model.source import SourceFile, Span
from piclint.model.statement import AssemblyFile, Form
from piclint.model.symbols import Binding, Symbol
from piclint.model.traced import Origin, Spelt
from piclint.targets.x86.effects import effects_of

MAX_CHARACTERS = 2_000_000


class NasmFile(AssemblyFile):
    """Its template is its text as saved, which no C preprocessor reads."""


class Inputs(NamedTuple):
    """What a command line comes to."""

    main: SourceFile
    includes: Mapping[str, SourceFile]  # by the name that `%include` gives
    forced: Sequence[str]
    output: str  # the format, such as "elf32"
    macros: Macros

    @property
    def files(self) -> list[SourceFile]:
        return [self.main, *self.includes.values()]


@dataclass(frozen=True, eq=False)
class Reading:
    inputs: Inputs
    statement: NasmFile
    listing: Listing
    declarations: KnownSymbols
    entries: list[Entry]  # one for each item
    values: Mapping[Item, tuple[Value, ...]]  # of each instruction's arguments
    constants: Mapping[str, Value]  # those that are used
    runs: Mapping[Block, list[Run]]
    compared: set[str]  # the macros whose values some `%if` used


def read_nasm(inputs: Inputs) -> Reading:
    """Raises `CannotFollowError`."""
    if sum(len(each.text) for each in inputs.files) > MAX_CHARACTERS:
        raise CannotFollowError(f"it is past the limit of {MAX_CHARACTERS:,} characters")
    if missing := [name for name in inputs.forced if name not in inputs.includes]:
        raise CannotFollowError(f"`{missing[0]}` cannot be read")
    recorder = Recorder(bits_of(inputs.output))
    preprocessor = Preprocessor(recorder, inputs.includes, inputs.output, inputs.macros)
    tops = [blocks_of(each) for each in (*(inputs.includes[name] for name in inputs.forced), inputs.main)]
    maker, items = Items(recorder), []
    try:
        for top in tops:
            preprocessor.run(top)
        for entry in recorder.entries:
            preprocessor.line = entry.line
            items.append(maker.item(entry))
    except CannotFollowError as error:
        raise located(error, preprocessor.line) from None
    except RecursionError:
        raise located(CannotFollowError("it is past the limit on nesting"), preprocessor.line) from None
    if unknown := recorder.bare_labels - maker.named - recorder.attributes.keys():
        raise CannotFollowError(f"`{min(unknown)}` is neither a known instruction nor a label in use")
    listing = Listing(tuple(items), {}, recorder.attributes, (), fillers=tuple(recorder.fillers))
    _check_operands(listing, recorder.bits // 8)
    text = Spelt(Origin(Span(inputs.main, 0, len(inputs.main.text))))
    return Reading(
        inputs,
        NasmFile(Form.FILE, text.cut(0, 1), text),
        listing,
        _externals(recorder),
        recorder.entries,
        maker.values,
        maker.constants,
        preprocessor.runs,
        preprocessor.compared,
    )


def _check_operands(listing: Listing, word: int) -> None:
    for each in {each.text.text: each for each in listing.instructions}.values():
        if each.mnemonic != "int" and effects_of(each, word) is None:
            others = (replace(each, arguments=(Register("eax"),) * count) for count in (1, 2, 3))
            if any(effects_of(other, word) for other in others):
                raise _misfit(each)


def _misfit(instruction: Instruction) -> CannotFollowError:
    assert isinstance(instruction.text, Written)
    error = CannotFollowError(f"`{instruction.mnemonic}` is not known with these operands")
    return located(error, instruction.text.entry.line)


def _externals(recorder: Recorder) -> KnownSymbols:
    known = KnownSymbols()
    for name, marks in recorder.attributes.items():
        if "extern" in marks and name not in recorder.labels:
            known.symbols[name] = Symbol(name, Binding.EXTERN)
    return known
