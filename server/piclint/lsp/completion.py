"""Completion inside asm. It goes by the text alone, so it works in a half-typed statement, and at once."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from lsprotocol import types

from piclint.languages import GAS, C, language_of
from piclint.lsp import glossary
from piclint.lsp.changed_registers import changed_registers
from piclint.lsp.documents import Document
from piclint.lsp.globals_in_c import Global, globals_in
from piclint.lsp.operands import Edits, text_edits
from piclint.lsp.refactorings import can_be_extended, escapes, with_input
from piclint.lsp.server import Server
from piclint.lsp.session import stamp_of
from piclint.lsp.sketches import CLOBBERS, INPUTS, LABELS, OUTPUTS, TEMPLATE, Piece, Sketch, sketch_at
from piclint.project.files import DiskFiles, read_or_empty
from piclint.targets import TARGETS
from piclint.targets.base import Target

MAX_ITEMS = 200  # the editor asks again at the next letter
TRIGGERS = ["%", "[", '"', "@", ":", "=", "+", "&", "("]

Kind = types.CompletionItemKind
_STATEMENT_START = re.compile(r".*(?:\\[nt]|[;\n])|", re.DOTALL)
_BEFORE_MNEMONIC = re.compile(r"(?:\s*[\w.$%=]+:)*\s*(?:(?:lock|rep\w*)\s+)*")
_WRITES_FIRST = re.compile(r"\s*(lock\s+)?(inc|dec|neg|not|pop|set|fi?st|xchg|cmpxchg|stmxcsr|fn?st)|.*,")


@dataclass
class _Offer:
    label: str
    kind: Kind
    detail: str = ""
    text: str | None = None  # where it differs from the label
    further: Edits = field(default_factory=list)


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=TRIGGERS))
    def complete(params: types.CompletionParams) -> types.CompletionList | None:
        document = server.documents.get(params.text_document.uri)
        if document is None:
            return None
        offset = server.documents.positions.offset(document.file, params.position)
        typed, offers = _Completer(document, offset).offers()
        replaced = Piece(offset - len(typed), typed)
        fitting = {o.label: o for o in offers if o.label.lower().startswith(typed.lower())}
        items = [
            types.CompletionItem(
                each.label,
                kind=each.kind,
                detail=each.detail or None,
                sort_text=f"{rank:04}",
                text_edit=text_edits(server, document, [(replaced, each.text or each.label)])[0],
                additional_text_edits=text_edits(server, document, each.further) or None,
            )
            for rank, each in enumerate(list(fitting.values())[:MAX_ITEMS])
        ]
        return types.CompletionList(is_incomplete=True, items=items) if items else None


def target_of(document: Document) -> Target:
    """Of those that the last check found its asm to suit, the one whose registers it names most."""
    targets = [TARGETS[name] for name in document.targets or TARGETS]
    text = document.file.text if targets[1:] else ""
    return max(targets, key=lambda each: (len(re.findall(each.telltale, text)), each.name == "x86-64"))


class _Completer:
    def __init__(self, document: Document, offset: int) -> None:
        self._document = document
        self._text = document.file.text
        self._offset = offset
        self._target = target_of(document)
        self._words = self._target.vocabulary
        self._sketch = sketch_at(self._text, offset) if language_of(document.path) is C else None
        self._line = self._text[self._text.rfind("\n", 0, offset) + 1 : offset]

    def offers(self) -> tuple[str, Iterable[_Offer]]:
        """With the text in front of the cursor that they would replace."""
        sketch = self._sketch
        if language_of(self._document.path) is GAS and not re.search(r"^\s*#|/[/*]", self._line):
            return self._in_template(self._line, "%")
        if sketch is None:
            return self._in_template(self._line.rpartition('"')[2], "%%") if self._is_in_macro() else ("", ())
        section, string = sketch.section_at(self._offset), sketch.string_at(self._offset)
        if string is None or section == LABELS:
            return "", ()
        typed = self._text[string.start : self._offset]
        if section == TEMPLATE:
            return self._in_template(self._template_before(sketch), "%%" if sketch.is_extended else "%")
        if section == CLOBBERS:
            return typed.lstrip("%"), self._clobbers(sketch)
        is_constraint = any(each.constraint == string for each in sketch.entries)
        return "", self._constraints(sketch, section, typed) if is_constraint else ()

    def _is_in_macro(self) -> bool:
        """Whether it is in a string of a macro that holds lines of a template."""
        start = self._text.rfind("define", 0, self._offset)
        body = re.compile(r"(?:\\\r?\n|.)*").match(self._text, max(start, 0))
        if start < 0 or body is None or body.end() < self._offset or self._line.count('"') % 2 == 0:
            return False
        return "asm" in self._text and re.search(r"\\n\\t|%%[a-z]\w", body[0]) is not None

    def _template_before(self, sketch: Sketch) -> str:
        """A macro between two strings counts as some argument."""
        pieces = (each for each in sketch.sections[TEMPLATE] if each.start < self._offset)
        return "".join(
            each.inside.text[: self._offset - each.inside.start]
            if each.is_string
            else "\\n" * (each.text[0] == "#") or " "
            for each in pieces
        )

    def _in_template(self, before: str, percent: str) -> tuple[str, Iterable[_Offer]]:
        start = _STATEMENT_START.match(before)
        line = before[start.end() if start else 0 :]
        word = re.split(r"[^\w.]", line)[-1]
        lead = line.removesuffix(word)
        if percent == "%%" and (found := re.search(r"(?<!%)(?:%%)*%([a-zA-Z]?\[?\w*)$", line)):
            return found[1], self._operands(found[1])
        for opening in (each for each in self._words.openings if lead.endswith(each.replace("%", percent))):
            return word, self._suffixes() if opening != "%" or not self._words.prefix else self._registers("")
        if _BEFORE_MNEMONIC.fullmatch(lead):
            return word, (_Offer(each, Kind.Keyword) for each in self._words.mnemonics() if word)
        if not word or word[0].isdigit() or lead.endswith(("$", "#", "\\")):
            return "", ()
        return word, [*self._symbols(word, lead), *(() if self._words.prefix else self._registers(""))]

    def _operands(self, typed: str) -> Iterator[_Offer]:
        """After a `%`, and any modifier."""
        modifier = typed[:1] if typed[:1].isalpha() else ""
        for entry in self._sketch.entries if self._sketch else ():
            name = f"[{entry.name.text}]" if entry.name else str(entry.number)
            detail = f'"{entry.constraint.text}"({entry.expression})' if entry.constraint else "a C label"
            own = modifier if entry.constraint else "l"
            is_closed = self._text[self._offset : self._offset + 1] == "]" and "[" in typed
            yield _Offer(own + name, Kind.Variable, detail, own + name.removesuffix("]" * is_closed))
        for letter, meaning in glossary.modifiers(self._target).items():
            yield _Offer(letter, Kind.Operator, f"prints an operand {meaning}")
        # A register takes a second `%`, which is easily forgotten.
        yield from (
            _Offer(each.label, each.kind, "a register", each.text)
            for each in self._registers("%")
            if typed[1:] and self._words.prefix
        )

    def _registers(self, lead: str) -> Iterator[_Offer]:
        return (_Offer(name, Kind.Constant, text=lead + name) for name in self._words.registers)

    def _suffixes(self) -> Iterator[_Offer]:
        for name, kind in self._words.suffixes.items():
            yield _Offer(name, Kind.EnumMember, glossary.KINDS[kind], name + self._words.closing)

    def _constraints(self, sketch: Sketch, section: int, typed: str) -> Iterator[_Offer]:
        meanings = glossary.constraints(self._target)
        signs = "=+" if section == OUTPUTS and not typed else "&" * (section == OUTPUTS and "&" not in typed)
        letters = [each for each in meanings if each[0].isalpha() and (typed or section == INPUTS)]
        yield from (_Offer(each, Kind.TypeParameter, meanings[each]) for each in (*signs, *letters))
        for entry in sketch.entries[: len(sketch.lists(OUTPUTS))] if section == INPUTS and not typed else ():
            yield _Offer(str(entry.number), Kind.Variable, f"the same place as `{entry.expression}`")

    def _clobbers(self, sketch: Sketch) -> Iterator[_Offer]:
        listed = {
            each[0].inside.text.lstrip("%")
            for each in sketch.lists(CLOBBERS)
            if not each[0].holds(self._offset)
        }
        details = dict.fromkeys(changed_registers(sketch, self._target), "the template changes it")
        details |= {"memory": "it reads or writes memory that is no operand", "cc": "it changes the flags"}
        for name in dict.fromkeys((*details, *self._words.clobbers)):
            yield from [_Offer(name, Kind.Constant, details.get(name, ""))] * (name not in listed)

    def _symbols(self, typed: str, lead: str) -> Iterator[_Offer]:
        sketch = self._sketch
        if sketch is None:
            return
        headers = (_globals_on_disk(path, stamp_of(path)) for path in self._document.headers)
        own = globals_in(self._text[: sketch.start])
        found = {each.name: each for some in (*headers, own) for each in some if each.name.startswith(typed)}
        for symbol in list(found.values())[:MAX_ITEMS]:
            takes_operand = can_be_extended(sketch) and sketch.is_closed and not sketch.lists(LABELS)
            yield self._as_operand(sketch, symbol, lead) if takes_operand else self._by_name(sketch, symbol)

    def _as_operand(self, sketch: Sketch, symbol: Global, lead: str) -> _Offer:
        """The compiler then picks what suits the build."""
        name, is_x86 = symbol.name, bool(self._words.prefix)
        is_address = symbol.is_array or symbol.is_function
        operand = (
            f'"r"({name})' if is_address else f'"m"({name})' if is_x86 or "," in lead else f'"r"(&{name})'
        )
        if "," in lead and not is_x86 and not re.match(r"\s*(ld|st|[ls][bhwd])", lead):
            operand = operand.replace(f'"m"({name})', f'"r"(&{name})')
        known = next((each for each in sketch.entries if each.name and each.name.text == name), None)
        text = f"%[{name}]"
        if is_x86 and is_address:
            text = (
                f"*{text}"
                if re.match(r"\s*(call|jmp)", lead)
                else text
                if symbol.is_function
                else f"({text})"
            )
        is_written = _WRITES_FIRST.match(lead) is not None if is_x86 else True
        reaches_memory = not (symbol.is_function or symbol.has("const")) and (is_address or is_written)
        further = (
            []
            if known
            else with_input(sketch, f"[{name}] {operand}", reaches_memory or not sketch.is_extended)
        )
        further += [] if sketch.is_extended else escapes(sketch, self._target.has_dialects)
        return _Offer(
            name,
            Kind.Function if symbol.is_function else Kind.Variable,
            f"as an operand: {symbol.declaration}",
            text,
            further,
        )

    def _by_name(self, sketch: Sketch, symbol: Global) -> _Offer:
        spellings = self._words.local if symbol.has("static|hidden") else self._words.exported
        text = spellings[symbol.is_function].format(symbol.name)
        return _Offer(
            symbol.name,
            Kind.Variable,
            symbol.declaration,
            text.replace("%", "%%") if sketch.is_extended else text,
        )


@lru_cache(maxsize=1024)
def _globals_on_disk(path: str, stamp: object) -> list[Global]:
    return globals_in.__wrapped__(read_or_empty(DiskFiles(), path).text)
