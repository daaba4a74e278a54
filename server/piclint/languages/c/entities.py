"""What a unit's declarations say about each variable and function, and how that makes it bind."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from piclint.languages.c.fragments import Declarator, parse_declarator
from piclint.languages.c.scopes import C_LINKAGE, HIDDEN
from piclint.languages.c.words import (
    ASM_LABEL,
    INLINE,
    OPENERS,
    THREAD_LOCAL,
    closing,
    split_at_commas,
    strip_attributes,
    text_at,
)
from piclint.model.symbols import ANONYMOUS, Binding, Symbol
from piclint.preprocessor.arithmetic import calculate, literal
from piclint.preprocessor.tokens import Kind, Token
from piclint.preprocessor.tracing import TokenText

# In the order that settles `unsigned long` and `long double`, the latter roughly.
_SIZES = {"char": 1, "_Bool": 1, "bool": 1, "short": 2, "long": 8, "double": 8, "__int128": 16, "float": 4}
_SIZES |= {"int": 4, "unsigned": 4, "size_t": 8} | {
    f"{u}int{8 * n}_t": n for u in ("", "u") for n in (1, 2, 4, 8)
}
_NAMES_NO_SYMBOL = {"using", "namespace", "concept"}
_RESIZING = {"vector_size", "ext_vector_type", "mode"}
_KEEPS_IT = {"used", "constructor", "destructor"}
_KEEPS_A_GLOBAL = _KEEPS_IT | {"externally_visible"}

_COMPONENT = re.compile(r"L?(\d{1,4})")


@dataclass(eq=False)
class Declaration:
    name: Token
    path: tuple[str, ...]  # with its namespaces
    declarator: Declarator
    attributes: dict[str, str]
    defines: bool
    thread_local: bool
    c_linkage: bool
    size: int | None
    in_function: bool = False


def read_declaration(
    tokens: Sequence[Token], has_body: bool, namespaces: Sequence[str], narrow_long: bool = False
) -> Iterator[Declaration]:
    """One for each declarator that can be parsed. `narrow_long` is for Windows, where that has 4 bytes."""
    linkage = text_at(tokens, 0) == "extern" and text_at(tokens, 1) == C_LINKAGE
    c_linkage = linkage or C_LINKAGE in namespaces
    names = (name.removesuffix(HIDDEN) for name in namespaces if not name.startswith('"C'))
    outer = tuple(part or ANONYMOUS for name in names for part in name.split("::"))
    inherited = {"visibility": "hidden"} if any(name.endswith(HIDDEN) for name in namespaces) else {}
    specifiers: list[Token] = []
    shared: dict[str, str] = {}
    tokens = _without_template_arguments(tokens)
    if text_at(tokens, int(text_at(tokens, 0) == "template")) in _NAMES_NO_SYMBOL:
        return
    for part in [tokens] if has_body else split_at_commas(tokens):
        initialised = _initialiser(part)
        plain, attributes = strip_attributes(part[:initialised])
        plain, qualifier = _unqualified([token for token in plain if token.kind is not Kind.STRING])
        declarator = _parse_tail(specifiers + plain)
        position = next((at for at, t in enumerate(plain) if declarator and t.text == declarator.name), None)
        if declarator is None or position is None or "typedef" in declarator.storage:
            return
        if not specifiers:
            specifiers = [token for token in plain[:position] if token.kind is Kind.NAME]
            shared = {name: value for name, value, at in attributes if at <= position}
        words = {token.text for token in specifiers}
        own = inherited | shared | {name: value for name, value, _ in attributes}
        external = "extern" in declarator.storage
        if declarator.function:
            defines = has_body and not (external and not linkage and words & INLINE)
        else:
            defines = initialised < len(part) or not external
        defines |= "alias" in own or "ifunc" in own
        path = (*outer, *qualifier, declarator.name)
        type_ = words | {token.text for token in plain[:position]}
        if narrow_long and [token.text for token in specifiers].count("long") == 1 and "double" not in words:
            type_ = type_ - {"long"} | {"int"}
        size = _size(type_, plain[position + 1 :]) if own.keys().isdisjoint(_RESIZING) else None
        yield Declaration(
            plain[position], path, declarator, own, defines, bool(words & THREAD_LOCAL), c_linkage, size
        )


def _without_template_arguments(tokens: Sequence[Token]) -> list[Token]:
    """Before any initialiser or bracket, `<` can be nothing else."""
    kept: list[Token] = []
    depth = 0
    for position, token in enumerate(tokens):
        if depth == 0 and token.text in ("=", "["):
            return [*kept, *tokens[position:]]
        kept += [token] if depth == 0 and token.text != "<" else []
        depth = max(depth + {"<": 1, ">": -1, ">>": -2}.get(token.text, 0), 0)
    return kept


def _size(words: set[str], after_name: list[Token]) -> int | None:
    size = 8 if "*" in words else next((size for word, size in _SIZES.items() if word in words), None)
    if size and "*" not in words and not words.isdisjoint(("_Complex", "__complex__", "complex")):
        size *= 2
    while size and text_at(after_name, 0) == "[":
        end = closing(after_name, 0)
        bound = calculate([literal(token) for token in after_name[1:end]])
        size, after_name = size * bound.number if bound else None, after_name[end + 1 :]
    return size


def _parse_tail(tokens: list[Token]) -> Declarator | None:
    """Uses of undefined macros, with no semicolon after them, may stand in front of the declaration."""
    declarator = parse_declarator(tokens)
    if declarator is not None:
        return declarator
    starts = [0]
    while (
        text_at(tokens, starts[-1] + 1) == "(" and (end := closing(tokens, starts[-1] + 1)) < len(tokens) - 1
    ):
        starts.append(end + 1)
    tails = (parse_declarator(tokens[start:]) for start in starts[1:][-2:])
    return next((tail._replace(doubtful=True) for tail in tails if tail), None)


def _initialiser(tokens: list[Token]) -> int:
    depth = 0
    for position, token in enumerate(tokens):
        depth += OPENERS.get(token.text, 0)
        if token.text == "=" and depth == 0:
            return position
    return len(tokens)


def _unqualified(tokens: list[Token]) -> tuple[list[Token], list[str]]:
    """Take `a::b::` off names, and give that of the declared name, which is the last outside brackets."""
    kept: list[Token] = []
    qualifier: list[str] = []
    for position, token in enumerate(tokens):
        if token.text in ("(", "[") and qualifier:
            return kept + tokens[position:], qualifier
        if token.kind is Kind.NAME and text_at(tokens, position - 1) != ":":
            qualifier = []
        if text_at(tokens, position + 1) == text_at(tokens, position + 2) == ":":
            qualifier.append(token.text)
        elif token.text != ":":
            kept.append(token)
    return kept, qualifier


@dataclass(eq=False)
class Entity:
    """All the declarations of one name."""

    cxx: bool
    declarations: list[Declaration] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    macros: frozenset[str] = frozenset()  # as in `Symbol`

    @property
    def static(self) -> bool:
        first = self.declarations[0].declarator
        # In C++ a constant is private to its unit unless it is declared extern.
        constant = self.cxx and first.qualifiers == {"const"} and "extern" not in first.storage
        return constant or any("static" in each.declarator.storage for each in self.declarations)

    @property
    def private(self) -> bool:
        """C's linkage outranks an unnamed namespace."""
        return self.static or (ANONYMOUS in self.declarations[0].path and not self._has_c_linkage)

    @property
    def _has_c_linkage(self) -> bool:
        return any(each.c_linkage for each in self.declarations)

    @property
    def assembler_name(self) -> str | None:
        """None for a C++ function, whose name depends on its parameters, and for a weak reference."""
        first = self.declarations[0]
        if "weakref" in self.attributes:
            return None
        if ASM_LABEL in self.attributes:
            return self.attributes[ASM_LABEL].lstrip("*")
        if not self.cxx or self._has_c_linkage or first.path == ("main",):
            return first.path[-1]
        return None if first.declarator.function else _mangle_variable(first.path, self.static)

    def _is_discardable(self, used: bool) -> bool:
        """Whether the compiler may leave out its definition."""
        kept = used or not _KEEPS_IT.isdisjoint(self.attributes)
        for each in self.declarations:
            kept |= each.declarator.doubtful or "volatile" in each.declarator.qualifiers
        return not kept and self.private

    def symbol(self, name: str, hidden_by_default: bool, used: bool) -> Symbol:
        definition = next((each for each in self.declarations if each.defines), None)
        shown = definition or self.declarations[0]
        declarator = shown.declarator
        visibility = self.attributes.get(
            "visibility", "hidden" if hidden_by_default and definition else "default"
        )
        doubtful = any(each.declarator.doubtful for each in self.declarations)
        if self.private or visibility != "default":
            binding = Binding.LOCAL
        else:
            binding = Binding.EXPORTED if definition and not doubtful else Binding.EXTERN
        thread_local = any(each.thread_local for each in self.declarations)
        first = next((each for each in self.declarations if not each.in_function), self.declarations[0])
        return Symbol(
            name,
            binding,
            defined=definition is not None,
            weak="weak" in self.attributes,
            function=declarator.function,
            thread_local=None if doubtful and not thread_local else thread_local,
            declaration=TokenText([shown.name]).origin.span,
            known_from=TokenText([first.name]).origin.outermost,
            in_function=first.in_function,
            source_name="::".join(part for part in shown.path if part != ANONYMOUS),
            static=self.private,
            imported="dllimport" in self.attributes,
            placed="section" in self.attributes,
            renamed=ASM_LABEL in self.attributes,
            protected=visibility == "protected",
            size=next((each.size for each in self.declarations if each.size), None),
            array=declarator.array,
            const="const" in declarator.qualifiers,
            macros=self.macros,
            unused=definition is not None and not used and _KEEPS_A_GLOBAL.isdisjoint(self.attributes),
            discardable=definition is not None and self._is_discardable(used),
        )


def demangle(symbol: str) -> tuple[str, ...] | None:
    """C++'s `_ZN1a1bE` is ("a", "b"). A function's parameters are left out. None if it is not such a name."""
    nested = re.match(r"_ZNK?", symbol)
    if not symbol.startswith("_Z"):
        return None
    position = nested.end() if nested else 2
    path: list[str] = []
    while (length := _COMPONENT.match(symbol, position)) and (nested or not path):
        position = length.end() + int(length[1])
        path.append(symbol[length.end() : position])
    return tuple(path) if path and (not nested or symbol.startswith("E", position)) else None


def _mangle_variable(path: tuple[str, ...], static: bool) -> str:
    *namespaces, name = [f"{len(part)}{part}" for part in path]
    name = "L" * static + name
    if namespaces:
        return f"_ZN{''.join(namespaces)}{name}E"
    return f"_Z{name}" if static else path[0]
