"""Hover, and go-to-definition: from a symbol to its declaration, and from `%0` to its operand."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from lsprotocol import types

from piclint.lsp import glossary
from piclint.lsp.documents import encodable
from piclint.lsp.inspection import GotoUse, ModifierUse, OperandUse, Subject, SymbolUse, subjects_at
from piclint.lsp.locator import Locator
from piclint.lsp.server import Server
from piclint.lsp.session import Session
from piclint.model.assembly import readable
from piclint.model.source import Place

MAX_READINGS = 4  # of text in a macro, which differ from use to use
MAX_QUOTED = 200

T = TypeVar("T")


async def _under_cursor(
    server: Server, uri: str, position: types.Position, describe: Callable[[list[Subject]], T]
) -> T | None:
    """`describe` runs in the session's thread, and only if something stands there."""
    document = server.documents.get(uri)
    if document is None:
        return None
    file = document.file
    checked = await server.checks.current(document)
    if checked is None or document.file is not file:
        return None
    offset = server.documents.positions.offset(file, position)

    def answer(session: Session) -> T | None:
        subjects = subjects_at(session.checker, checked, offset)
        return describe(subjects) if subjects else None

    described = await server.checks.thread.ask(answer)
    return described if document.file is file else None


def register(server: Server) -> None:
    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        uri = params.text_document.uri
        found = await _under_cursor(
            server, uri, params.position, lambda each: (_markdown(each), each[0].extent)
        )
        document = server.documents.get(uri)
        if found is None or document is None:
            return None
        content = types.MarkupContent(types.MarkupKind.Markdown, encodable(found[0]))
        return types.Hover(content, server.documents.positions.range(document.file, *found[1]))

    @server.feature(types.TEXT_DOCUMENT_DEFINITION)
    async def definition(params: types.DefinitionParams) -> list[types.Location] | None:
        places = await _under_cursor(server, params.text_document.uri, params.position, _places)
        return list(map(Locator(server.documents).location, places)) if places else None


def _markdown(subjects: list[Subject]) -> str:
    """Each heading once, and under it what the targets and uses have to add."""
    readings: dict[str, dict[str, None]] = {}
    for subject in subjects:
        heading, *details = _lines(subject)
        readings.setdefault(heading, {}).update(dict.fromkeys(details))
    parts = [
        "\n".join([heading, "", *(f"- {detail}" for detail in details)]).strip()
        for heading, details in readings.items()
    ]
    more = ["It reads differently in further uses of this macro."] if parts[MAX_READINGS:] else []
    return "\n\n---\n\n".join(parts[:MAX_READINGS] + more)


def _lines(subject: Subject) -> Iterator[str]:
    """A heading, and then the details."""
    if isinstance(subject, SymbolUse):
        yield from _symbol(subject)
    elif isinstance(subject, OperandUse):
        yield from _operand(subject)
    elif isinstance(subject, GotoUse):
        yield f"The C label {_code(subject.label)}, to which this statement may jump."
    elif isinstance(subject, ModifierUse) and subject.reference:
        relocation = subject.reference.relocation
        yield f"{_code(subject.written)} gives {glossary.KINDS[relocation.kind]}."
        yield f"{subject.site.build.target}: {_code(relocation.name)}"
    elif isinstance(subject, ModifierUse):
        yield f"{_code(subject.written)} makes no relocation that piclint knows of here."


def _symbol(use: SymbolUse) -> Iterator[str]:
    site, reference = use.site, use.reference
    binds = "binds within the module" if site.binds_locally(use.symbol) else "may bind to another module"
    outcome = f" In {site.build.link.product}, it {binds}." if reference else ""
    yield f"{_code(use.symbol.name)} is {glossary.binding_of(site.linked(use.symbol))}.{outcome}"
    becomes = f"{site.build.target}: {_code(_instruction(use))}"
    if reference is None:
        yield f"{becomes} needs no relocation"
        return
    verdict = next((verdict for faulty, verdict in site.verdicts if faulty is reference), None)
    fault = f": **{verdict.rule}**{' (possibly)' if verdict.condition else ''}" if verdict else ""
    yield f"{becomes} makes {_code(reference.relocation.name)}{fault}"


def _instruction(use: SymbolUse) -> str:
    """With its macros expanded. Where piclint reads a translation, it is as the user wrote it."""
    text = use.item.text
    if not use.site.dialect.is_translated:
        return readable(text.text)
    file, start, _ = text.origin_at(0).span
    return re.split(r";|//|\{|\(\*|[\r\n]|\bend\b", file.text[start : start + MAX_QUOTED])[0]


def _operand(use: OperandUse) -> Iterator[str]:
    operand, target = use.operand, use.site.target
    role = "an output" if use.number < len(use.site.statement.outputs) else "an input"
    name = f"[{operand.name}] " if operand.name else ""
    written = f'{name}"{operand.constraint.text}"{operand.expression.text}'
    yield f"Operand {use.number}, {role}: {_code(written)}"
    for part, meaning in glossary.constraint_parts(operand.constraint.text, target):
        yield f"{_code(part)}: {meaning}"
    if use.modifier:
        yield f"{_code('%' + use.modifier)} prints it {glossary.operand_modifier(use.modifier, target)}"


def _code(text: str) -> str:
    """The user's text as a code span that nothing in it can end."""
    text = " ".join(text.split())
    text = text if len(text) <= MAX_QUOTED else text[:MAX_QUOTED] + "…"
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence, space = "`" * (longest + 1), " " * bool(longest)
    return f"{fence}{space}{text}{space}{fence}"


def _places(subjects: list[Subject]) -> list[Place]:
    uses = (subject for subject in subjects if isinstance(subject, SymbolUse) and subject.reference)
    elsewhere = [place for use in uses for place in use.site.linked(use.symbol).definitions]
    return list(dict.fromkeys(elsewhere or (each.definition.place for each in subjects if each.definition)))
