"""Puts an asm block into the GNU assembler's words, so that the same grammars and rules serve it.

Whatever has no fixed address, such as a local or a field's offset, becomes 0. Symbols are quoted.
"""

import re
from collections.abc import Iterator

from piclint.languages.pascal.dialect import PascalBlock
from piclint.languages.pascal.names import Names
from piclint.languages.pascal.parser import Block
from piclint.languages.pascal.scanner import Token
from piclint.languages.pascal.scopes import Entity, Sort
from piclint.model.assembly import Refusal
from piclint.model.source import Span
from piclint.model.statement import Form
from piclint.model.symbols import GOT_SYMBOL
from piclint.model.traced import Joined, Origin, Spelt, StandIn, Traced
from piclint.targets.x86.mnemonics import is_branch
from piclint.targets.x86.registers import GENERAL

_OTHER_REGISTER = re.compile(r"[xyz]?mm\d+|st|[c-gs]s|[cd]r\d|[er]ip|k[0-7]")
_PREFIX = re.compile(r"lock|rep(n?[ez])?|seg[c-gs]s")
_DATA = {"db": ".byte", "dw": ".short", "dd": ".long", "dq": ".quad", "align": ".balign"}
_SIZE = re.compile(r"t?byte|(dq|[dqot]|[xyz]mm)?word")
_OPERATORS = {
    "and": "&",
    "or": "|",
    "xor": "^",
    "not": "~",
    "shl": "<<",
    "shr": ">>",
    "mod": "% ",
    "div": "/",
}
_QUERIES = {"type", "sizeof", "vmtoffset", "dmtindex", "high", "low", "length"}
_WITHOUT_ADDRESSES = (".section", ".type", ".size", ".glob", ".weak", ".seh_", ".cfi_")
_AFTER_A_CAST = {Sort.TYPE: ("(", "[", "ptr"), Sort.VALUE: ("(",)}
_NOISE = {"ptr", "short", "near", "far"}
_RADIXES = {"h": 16, "b": 2, "o": 8, "q": 8, "d": 10}
_MODIFIERS = {"i386": ("@got",), "x86-64": ("@gotpcrel", "@plt")}
_GOT_ADVICE = {
    ("i386", False): "load the address from `name@GOT(%ecx)`, or call `*name@GOT(%ecx)`",
    ("i386", True): "load the address from `[ecx].offset name`",
    ("x86-64", False): "write `name(%rip)`, or load the address from `name@GOTPCREL(%rip)`",
    ("x86-64", True): "write `[rip + name]`, or load the address from `qword ptr [name wrt ..gotpcrel]`",
}


def translate(block: Block, names: Names, target: str, in_program: bool, portable: bool) -> PascalBlock:
    translator = _Translator(block, names, target)
    keyword = block.keyword.traced
    # As at a global label, no register holds the GOT's address when the block starts.
    start = f".text; .{'intel' if translator.intel else 'att'}_syntax; .globl .entry; .entry:"
    parts: list[Traced] = [StandIn(start, keyword)]
    for line in (line for line in _lines(block.tokens) if line[0].word != "#"):
        parts += [StandIn("\n", line[0].traced), *translator.line(line)]
    if not block.closed:
        translator.unread.append((keyword, "no `end` closes this asm block"))
    return PascalBlock(
        Form.FILE,
        keyword,
        Joined(parts),
        when=block.keyword.guesses.union(*(token.guesses for token in block.tokens)),
        refusals=tuple(translator.refusals),
        unread=tuple(translator.unread),
        imported=frozenset(names.imported),
        in_program=in_program,
        portable=portable,
    )


def _lines(tokens: list[Token]) -> Iterator[list[Token]]:
    line: list[Token] = []
    for token in tokens:
        if line and (token.starts_line or token.word == ";"):
            yield line
            line = []
        line += [token] * (token.word != ";")
    if line:
        yield line


def _is_register(word: str) -> bool:
    return word in GENERAL or _OTHER_REGISTER.fullmatch(word) is not None


def _is_intel(block: Block) -> bool:
    """The command line can set the mode too, so the registers' spelling outweighs the directives."""
    for before, token in zip([block.keyword, *block.tokens], block.tokens, strict=False):
        if token.word in GENERAL and token.word not in block.scope:
            return before.word != "%"
        if token.word == "[" or (token.word[0] == "@" and before.end < token.start):
            return True
    return block.intel


def _spanning(first: Token, last: Token) -> Traced:
    end = max(last.end, first.end) if last.file is first.file else first.end
    return Spelt(Origin(Span(first.file, first.start, end)))


def _number(word: str) -> str:
    """Pascal's `0FFh` and `101b` in decimal. Anything else is left for the grammar."""
    try:
        return str(int(word[:-1], _RADIXES[word[-1]]) if word[-1] in _RADIXES else int(word))
    except ValueError:
        return word


class _Translator:
    def __init__(self, block: Block, names: Names, target: str) -> None:
        self.intel = _is_intel(block)
        self.refusals: list[Refusal] = []
        self.unread: list[tuple[Traced, str]] = []
        self._scope = block.scope
        self._names = names
        self._target = target
        self._tokens: list[Token] = []
        self._at = 0
        self._mnemonic = ""
        self._has_rip = self._has_unknown = False
        self._named: Traced | None = None  # the symbol among the tokens that were just taken

    def line(self, tokens: list[Token]) -> Iterator[Traced]:
        self._tokens, self._at, self._mnemonic = tokens, 0, ""
        self._has_rip, self._has_unknown = any(token.word == "rip" for token in tokens), False
        while self._at < len(tokens):
            first = tokens[self._at]
            self._at += 1
            self._named = None
            text = self._operand(first) if self._mnemonic else self._head(first)
            yield StandIn(text, self._named or _spanning(first, tokens[self._at - 1]))

    def _peek(self, offset: int = 0) -> str:
        at = self._at + offset
        return self._tokens[at].word if 0 <= at < len(self._tokens) else ""

    def _take(self) -> Token:
        self._at = min(self._at + 1, len(self._tokens))
        return self._tokens[self._at - 1]

    def _head(self, token: Token) -> str:
        """A label, a prefix, a directive or the mnemonic."""
        dotted = token.word == "."
        if self._peek(dotted) == ":" and not _is_register(token.word):
            label = self._label(self._take() if dotted else token, "." * dotted)
            self._take()
            return f"{label}: "
        if _PREFIX.fullmatch(token.word):
            return f"{token.word.removeprefix('seg')} "
        self._mnemonic = "." + self._take().word if dotted else _DATA.get(token.word, token.word)
        if self._mnemonic == ".section":
            self._mnemonic += " " + self._take().span.text.strip("\"'")
        if self._mnemonic.startswith(_WITHOUT_ADDRESSES):
            self._at = len(self._tokens)
        return f"{self._mnemonic} "

    def _label(self, token: Token, dot: str = "") -> str:
        entity = self._scope.get(token.name) if token.is_name and not dot else None
        if entity is None or entity.sort is not Sort.LABEL:
            entity = self._names.label(dot + token.word)
        return self._quoted(entity, token, dot)

    def _quoted(self, entity: Entity, token: Token, dot: str = "") -> str:
        self._named = token._replace(start=token.start - len(dot)).traced
        return f'"{self._names.enter(entity, dot + token.span.text)}"'

    def _operand(self, token: Token) -> str:
        word = token.word
        if word[0] in "'\"":
            while self._peek().startswith("'"):
                self._take()
            return "0"
        special = self._intel_word(token) if self.intel else self._att_word(token)
        if special is not None:
            return special
        if word in _OPERATORS:
            return _OPERATORS[word]
        if word in _QUERIES and token.name not in self._scope:
            return self._query()
        return self._name(token) if token.is_name else word

    def _att_word(self, token: Token) -> str | None:
        word = token.word
        if word == "%" and self._peek()[:1].isalpha():
            return "%" + self._take().word
        if word == "." and self._peek(-2) in (")", "]"):
            self._take()
            return ""
        if word == "." and self._peek().startswith("l"):
            return self._label(self._take(), ".")
        if word.startswith("@") and word not in _MODIFIERS[self._target]:
            self._refuse(token.traced, f"fpc does not accept `{token.span.text}` on {self._target}")
            return "*0"
        return None

    def _intel_word(self, token: Token) -> str | None:
        word = token.word
        if word[0].isdigit() or (word == "$" and self._peek().isalnum()):
            return _number(self._take().word + "h" if word == "$" else word)
        if word.startswith("@"):
            return self._at_name(token)
        if word == ".":
            return self._selector()
        if word == "wrt" or (word == "rel" and self._peek(-2) == "[" and self._peek()[:1].isalpha()):
            return self._relative(token)
        if _SIZE.fullmatch(word) and self._peek() not in ("(", ".", ",", ""):
            self._at += self._peek() == "ptr"
            return f"{word.replace('dq', 'o')} ptr "
        if word in _NOISE and word not in self._scope:
            return ""
        return f"{word} " if word == "offset" or _is_register(word) else None

    def _at_name(self, token: Token) -> str:
        if token.word == "@result":
            return "0"
        if self._tokens[self._at - 2].end == token.start and token.word.startswith(("@plt", "@got")):
            self._refuse(token.traced, f"fpc does not accept `{token.span.text}` in Intel syntax")
            return "*0"
        return self._label(token)

    def _selector(self) -> str:
        """What follows the dot in `[eax].TPoint.X` or `[ebx].offset name`."""
        token = self._take()
        if token.word == "offset" and self._peek()[:1].isalpha():
            return f"+{self._name(self._take())}@GOT"
        entity = self._scope.get(token.name)
        if entity and entity.sort is Sort.VARIABLE and self._peek() == ".":
            return "+" + self._name(token)
        self._skip_fields()
        return ""

    def _relative(self, token: Token) -> str:
        if token.word == "rel":
            self._refuse(token.traced, "fpc does not accept `rel`")
            return "0*"
        self._take()
        last = self._take()
        written = _spanning(token, last)
        if last.word != "gotpcrel" or self._target != "x86-64":
            self._refuse(written, f"fpc does not accept `{written.text}` on {self._target}")
            return "*0"
        if self._has_rip:
            self._refuse(written, "fpc does not accept `rip` beside `wrt ..gotpcrel`, which implies it")
            return "@GOTPCREL"
        return "@GOTPCREL+rip"

    def _query(self) -> str:
        """`type x` or `SizeOf(x)`, which need no address."""
        if self._take().word == "(":
            while self._peek() and self._take().word != ")":
                pass
        self._skip_fields()
        return "0"

    def _skip_fields(self) -> None:
        while self._peek() == "." and self._peek(1)[:1] not in ("", "."):
            self._at += 2

    def _name(self, token: Token) -> str:
        if token.word == GOT_SYMBOL.lower():
            return GOT_SYMBOL
        entity = self._names.find(token.name, self._scope)
        while entity and entity.sort is Sort.UNIT and self._peek() == ".":
            self._take()
            token = self._take()
            entity = self._names.find(token.name, self._scope.maps[-1])
        if entity and self._peek() == "." and self._peek(1) in entity.statics:
            self._take()
            token = self._take()
            entity = entity.statics[token.word]
        self._skip_fields()
        if entity is None and (self._has_rip or self._peek().startswith(("@got", "wrt"))):
            entity = self._names.presumed_variable(token.name)
        if entity is None:
            return self._unknown(token)
        if self.intel and self._peek() in _AFTER_A_CAST.get(entity.sort, ()):
            return ""
        if entity.sort in (Sort.VALUE, Sort.TYPE, Sort.UNIT):
            return "0"
        is_pointer = self.intel and entity.sort is Sort.VARIABLE and is_branch(self._mnemonic)
        return "[0]+" * is_pointer + self._quoted(entity, token)

    def _unknown(self, token: Token) -> str:
        # With every used unit read, a routine that none declares is System's, and so in this module.
        if not (self._has_unknown or (is_branch(self._mnemonic) and self._names.all_units_found)):
            self._has_unknown = True
            line = _spanning(self._tokens[0], self._tokens[-1])
            self.unread.append((line, f"no declaration of `{token.span.text}` was found"))
        return token.span.text.removeprefix("&")

    def _refuse(self, text: Traced, message: str) -> None:
        self.refusals.append(Refusal(text, message, _GOT_ADVICE[self._target, self.intel]))
