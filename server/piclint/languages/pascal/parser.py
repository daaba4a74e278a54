"""Skims a Pascal module for its declarations and its asm blocks. Whatever it does not know, it passes."""

from collections import ChainMap, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from typing import NamedTuple

from piclint.languages.pascal.scanner import Scanner, Token
from piclint.languages.pascal.scopes import VALUE, Entity, Sort
from piclint.model.source import SourceFile

Scope = ChainMap[str, Entity]

_ROUTINES = {"procedure", "function", "constructor", "destructor", "operator"}
_SECTIONS = {"const", "resourcestring", "type", "var", "threadvar", "label", "uses", "exports", "property"}
_BODIES = {"begin", "asm", "initialization", "finalization"}
_STARTERS = _ROUTINES | _SECTIONS | _BODIES | {"class", "generic", "interface", "implementation", "end", ""}
_VISIBILITIES = {"private", "protected", "public", "published"}
_CLASSES = {"class", "interface", "dispinterface", "objcclass", "objcprotocol", "objccategory"}
_OPENERS = {"(": 1, "[": 1, ")": -1, "]": -1}
_EXTERNAL = {"external", "weakexternal"}
_IMPLICIT = ("result", "self", "__result", "__self", "__oldebp")


class Block(NamedTuple):
    keyword: Token
    tokens: list[Token]
    scope: Scope
    intel: bool
    closed: bool


class Parser:
    def __init__(self, scanner: Scanner, file: SourceFile, interface_only: bool = False) -> None:
        self.globals: dict[str, Entity] = {}
        self.fields: set[str] = set()  # of every type, for `with` and for inherited ones
        self.public_names: set[str] = set()
        self.used_units: list[str] = []
        self.libraries: set[str] = set()  # as `external` names them, in lower case
        self.blocks: list[Block] = []
        self._scanner = scanner
        self._tokens = scanner.tokens(file)
        self._last = Token("", file, 0, 0, True, frozenset())
        self._ahead: deque[Token] = deque()
        self._in_interface = False
        self._interface_only = interface_only
        scanner.is_declared = self.globals.__contains__
        self.kind = self._peek()  # "unit", "program" or "library", unless it is an include file

    @property
    def is_pascal(self) -> bool:
        """Puppet's manifests end in `.pp` too."""
        return self.kind in ("unit", "program", "library", "package", *(_STARTERS - {"class"}))

    def parse(self) -> None:
        scope = ChainMap(self.globals)
        while self._peek() and not (self._interface_only and self._peek() == "implementation"):
            if self._declaration(scope):
                continue
            if self._peek() in _BODIES:
                self._body(scope)
            elif (word := self._take().word) in ("interface", "implementation"):
                self._in_interface = word == "interface"
            elif word in ("unit", "program", "library") and self._peek(1) in (";", "("):
                self.globals[self._take().name] = Entity(Sort.UNIT)
            if self._peek() == "." and self._peek(1) != "." and self.kind in ("program", "library"):
                return

    def _peek(self, offset: int = 0) -> str:
        while len(self._ahead) <= offset:
            self._ahead.append(next(self._tokens, self._last))
        return self._ahead[offset].word

    def _take(self) -> Token:
        return self._ahead.popleft() if self._ahead else next(self._tokens, self._last)

    def _declaration(self, scope: Scope) -> bool:
        word = self._peek()
        if word in _ROUTINES:
            self._take()
            self._routine(scope)
        elif word in ("uses", "label", "exports", "property"):
            self._take()
            self._list(word, self._clause(), scope)
        elif word in _SECTIONS:
            self._take()
            while self._peek() not in _STARTERS or (self._peek() == "generic" and self._peek(2) == "<"):
                self._entry(word, scope)
        else:
            return False
        return True

    def _clause(self) -> list[Token]:
        """Up to the next `;` outside brackets, records and classes."""
        tokens: list[Token] = []
        brackets = ends = 0
        while self._peek() not in ("", "begin", "asm", "implementation"):
            token = self._take()
            if token.word == ";" and brackets <= 0 and ends <= 0:
                break
            brackets += _OPENERS.get(token.word, 0)
            ends += self._opens_type(token.word, tokens[-1].word if tokens else "") - (token.word == "end")
            tokens.append(token)
        return tokens

    def _opens_type(self, word: str, previous: str) -> bool:
        if word == "record":
            return self._peek() not in (">", ",")  # a generic's constraint
        if word == "object":
            return previous != "of"
        if word == "helper":
            return previous == "type"
        if word not in _CLASSES or previous not in ("=", "packed") or self._peek() in (";", "of"):
            return False
        offset = int(self._peek() in ("abstract", "sealed"))
        if self._peek(offset) == "(":
            while self._peek(offset) not in (")", ""):
                offset += 1
            offset += 1
        return self._peek(offset) != ";"

    def _list(self, kind: str, tokens: list[Token], scope: Scope) -> None:
        for part in _split(tokens, ","):
            name = part[0].name
            if kind == "uses":
                self.used_units.append("".join(token.span.text for token in next(_split(part, "in"), part)))
                scope.setdefault(name, Entity(Sort.UNIT))
            elif kind == "label":
                scope[name] = Entity(Sort.LABEL, part[0].span)
            elif kind == "exports" and name in scope:
                scope[name].exported = True

    def _entry(self, section: str, scope: Scope) -> None:
        tokens = [token for token in self._clause() if token.word != "generic"]
        words = [token.word for token in tokens]
        split = next((at for at, word in enumerate(words) if word in (":", "=", "<")), 0)
        names = [token for token in tokens[:split] if token.is_name]
        modifiers = tokens[split:] + self._modifiers()
        self._enumerations(tokens[split:], scope)
        if not names:
            return
        if section == "type":
            entity = Entity(Sort.TYPE, members=set(_declared_in(tokens[split + 1 :])))
            entity.statics = dict(self._statics(tokens))
            self.fields |= entity.members - entity.statics.keys()
        elif "absolute" in words[:-1]:
            same = scope.get(tokens[words.index("absolute") + 1].name, VALUE)
            scope.update((name.name, same) for name in names)
            return
        elif (section == "const" and words[split] != ":") or (section == "var" and len(scope.maps) > 1):
            scope.update((name.name, VALUE) for name in names)
            return
        else:
            sort = Sort.THREAD_VARIABLE if section == "threadvar" else Sort.VARIABLE
            entity = self._linked(Entity(sort, in_interface=self._in_interface), modifiers)
        scope.update((name.name, replace(entity, declaration=name.span)) for name in names)

    def _statics(self, tokens: list[Token]) -> Iterator[tuple[str, Entity]]:
        in_class_var = False
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if token.word in _STARTERS or token.word in _VISIBILITIES:
                in_class_var = (before.word, token.word) == ("class", "var")
            elif before.word in _ROUTINES and token.is_name:
                yield token.name, Entity(Sort.ROUTINE, token.span)
            elif in_class_var and token.is_name and after.word in (":", ","):
                yield token.name, Entity(Sort.VARIABLE, token.span)

    def _enumerations(self, tokens: list[Token], scope: Scope) -> None:
        if len(tokens) > 1 and tokens[1].word == "(":
            for before, token in pairwise(tokens[1:]):
                if before.word in ("(", ",") and token.is_name:
                    scope.setdefault(token.name, VALUE)

    def _modifiers(self) -> list[Token]:
        """The clauses, such as `cdecl;` or `external 'c';`, that follow a declaration."""
        tokens: list[Token] = []
        while self._peek() not in _STARTERS:
            is_alias = self._peek() == "alias" and self._peek(2).startswith("'")
            if self._peek(1) in (":", "=", ",", "<") and not is_alias and self._peek() != "[":
                break
            tokens += self._modifier()
        return tokens

    def _modifier(self) -> list[Token]:
        return [*self._clause(), self._last._replace(word=";")]

    def _linked(self, entity: Entity, modifiers: list[Token]) -> Entity:
        tokens = list(_outside_types(modifiers))
        words, texts = [token.word for token in tokens] + ["", ""], [t.span.text for t in tokens] + ["", ""]
        named = [
            texts[at + 1 + (word == "alias")].strip("'")
            for at, word in enumerate(words[:-2])
            if word in ("name", "alias")
        ]
        external = next((at for at, word in enumerate(words) if word in _EXTERNAL), None)
        if external is None:
            self.public_names.update(named)
            entity.public_as = tuple(named or [""] * ("cvar" in words or {"public", "cdecl"} <= set(words)))
        else:
            entity.external = True
            entity.library = words[external + 1] not in ("", "name", ";", "]")
            self.libraries.update([words[external + 1].strip("'")] * entity.library)
            entity.link_name = next(iter(named), None)
        return entity

    def _routine(self, scope: Scope) -> None:
        heading = self._clause()
        end = next((at for at, token in enumerate(heading) if token.word in ("(", ":")), len(heading))
        path = [token for token in heading[:end] if token.is_name]
        modifiers = heading[end:]
        while self._peek() not in _STARTERS:
            modifiers += self._modifier()
        name = path[-1] if path else self._last
        earlier = scope.get(name.name, VALUE)
        entity = self._linked(Entity(Sort.ROUTINE, name.span), modifiers)
        # A body need not repeat the parameters that were declared before.
        entity.members = set(_declared_in(heading[end:], untyped=True)) or earlier.members
        if len(path) == 1:
            scope[name.name] = entity
        is_forward = any(token.word in ("forward", "internproc") for token in modifiers)
        if self._in_interface or entity.external or is_forward:
            return
        owner = scope.get(path[0].name, VALUE) if len(path) > 1 else VALUE
        inner = scope.new_child(owner.inside).new_child(dict.fromkeys([*entity.members, *_IMPLICIT], VALUE))
        while self._peek() not in (*_BODIES, "implementation", ""):
            if not self._declaration(inner):
                self._take()
        self._body(inner)

    def _body(self, scope: Scope) -> None:
        depth = 0
        while (token := self._take()).word:
            if token.word == "asm":
                self._asm(token, scope)
            elif token.word in ("begin", "case", "try") or (depth == 0 and token.word in _BODIES):
                depth += 1
            elif token.word == "end":
                depth -= 1
            if depth <= 0:
                return

    def _asm(self, keyword: Token, scope: Scope) -> None:
        tokens: list[Token] = []
        intel = self._scanner.intel
        while (token := self._take()).word and (token.word != "end" or (tokens and tokens[-1].word == ".")):
            tokens.append(token)
        self.blocks.append(Block(keyword, tokens, scope, intel, closed=bool(token.word)))


def _split(tokens: list[Token], separator: str) -> Iterator[list[Token]]:
    runs = groupby(tokens, key=lambda token: token.word == separator)
    return (list(run) for is_separator, run in runs if not is_separator)


def _outside_types(tokens: list[Token]) -> list[Token]:
    """What follows the last parameter list or record, whose names could pass for modifiers."""
    return tokens[max((at for at, token in enumerate(tokens) if token.word in (")", "end")), default=0) :]


def _declared_in(tokens: list[Token], untyped: bool = False) -> Iterator[str]:
    """The fields of a type or, with `untyped`, the parameters of a heading."""
    closers = (":", ",", ";", ")") if untyped else (":", ",")
    in_method = False
    depth = 0
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        depth += _OPENERS.get(before.word, 0)
        in_method = token.word in _ROUTINES or (in_method and (token.word != ";" or depth > 0))
        if token.is_name and after.word in closers and before.word not in (":", "of", "=") and not in_method:
            yield token.name
