"""What to write instead in NASM: the user's own instruction, with its index and offset."""

from typing import NamedTuple

from piclint.languages.nasm.tokens import CannotFollowError, Token, split, text_of, tokens_in
from piclint.languages.nasm.values import Value, evaluate
from piclint.model.symbols import GOT_SYMBOL
from piclint.targets.x86.registers import GENERAL, family_of, sized_name

_SPARE = {4: ("rbx", "rsi", "rdi", "rbp"), 8: ("r11", "r10", "r9", "r8")}
_QUALIFIERS = ("byte", "word", "dword", "qword", "rel", "abs", "near", "short", "strict", "nosplit")


class _Use(NamedTuple):
    """An instruction, cut around the expression that holds the symbol."""

    before: str
    after: str
    registers: dict[str, int]  # with their scales
    offset: str  # such as " + 8"

    @property
    def is_memory(self) -> bool:
        return self.after.startswith("]")

    def at(self, *terms: str) -> str:
        return f"`{self.before}{' + '.join(terms)}{self.after}`"

    def indexes(self, word: int) -> list[str]:
        names = {sized_name(family_of(n), word) if n in GENERAL else n: s for n, s in self.registers.items()}
        if len(names) == 1 and (scale := sum(names.values())) in (3, 5, 9):
            return [*names, *(f"{name}*{scale - 1}" for name in names)]
        return [name + f"*{scale}" * (scale > 1) for name, scale in sorted(names.items(), key=lambda e: e[1])]


def advice(rule: str, name: str, code: str, word: int, is_local: bool, free: str | None = None) -> str:
    """`free` is the family of a register that is known to hold nothing in front of `code`."""
    if rule == "read-only-pointer":
        table = (
            f"store it with `{'dq' if word == 8 else 'dd'}` in `section .data.rel.ro progbits alloc write`"
        )
        return f"{table}; or store the distance, `dd {name} - $`" if is_local else table
    if rule == "tls-model":
        return (
            f"load its offset from `[rel {name} wrt ..gottpoff]`"
            if word == 8
            else "reach the variable from C"
        )
    if rule == "call-without-plt" and word == 8:
        return f"write `{name} wrt ..plt`"
    tokens = tokens_in(code)
    named = {family_of(each.text.lower()) for each in tokens}
    register = sized_name(free or next(each for each in _SPARE[word] if each not in named), word)
    plain = _use_in(tokens, name)
    use = plain or _Use("[", "]", {}, "")
    steps = (_on_x86_64 if word == 8 else _on_i386)(use, name, register, is_local)
    text = f"write {', then '.join(steps)}" + ("" if plain else ", keeping any index and offset")
    if word == 4:
        fetch = f"`extern {GOT_SYMBOL}`, `call .pc`, `.pc: pop {register}`"
        fetch += f", `lea {register}, [{register} + {GOT_SYMBOL} + $$ - .pc wrt ..gotpc]`"
        text += f", with the GOT's address in {register} ({fetch})"
    if not free and register in text:
        text += f"; save {register} first if it is in use"
    if word == 8 and is_local and use.is_memory and not use.registers:
        text += "; or put `default rel` at the top of the file"
    if word == 8 and not is_local:
        text += f"; or hide it where it is defined, with `global {name}:data hidden`"
    return text


def _on_i386(use: _Use, name: str, register: str, is_local: bool) -> list[str]:
    if not is_local:
        return [f"`mov {register}, [{register} + {name} wrt ..got]`", *_from_register(use, register, 4)]
    if use.is_memory and len(use.indexes(4)) < 2:
        return [use.at(register, *use.indexes(4), f"{name}{use.offset} wrt ..gotoff")]
    load = f"`lea {register}, [{register} + {name}{use.offset} wrt ..gotoff]`"
    return [load, *_from_register(use._replace(offset=""), register, 4)]


def _on_x86_64(use: _Use, name: str, register: str, is_local: bool) -> list[str]:
    use = _widened(use)
    if not is_local:
        return [f"`mov {register}, [rel {name} wrt ..got]`", *_from_register(use, register, 8)]
    if use.is_memory and not use.registers:
        return [use.at(f"rel {name}{use.offset}")]
    words = use.before.replace(",", " ").split()
    if len(words) == 2 and words[0].lower() == "mov" and words[1] in GENERAL:
        return [f"`lea {words[1]}, [rel {name}{use.offset}]`"]
    return [
        f"`lea {register}, [rel {name}{use.offset}]`",
        *_from_register(use._replace(offset=""), register, 8),
    ]


def _widened(use: _Use) -> _Use:
    """An address no longer fits in 32 bits."""
    if use.is_memory:
        return use
    mnemonic, _, to = use.before.partition(" ")
    name = to.strip(", ").lower()
    wide = f"{sized_name(family_of(name), 8)}, " if name in GENERAL else to.replace("dword", "qword")
    return use._replace(before=f"{mnemonic} {wide}")


def _from_register(use: _Use, register: str, word: int) -> list[str]:
    indexes = use.indexes(word)
    if not use.is_memory:
        return [*[f"`lea {register}, [{register}{use.offset}]`"] * bool(use.offset), use.at(register)]
    added = [f"`lea {register}, [{register} + {each}]`" for each in indexes[:-1]]
    return [*added, use.at(" + ".join([register, *indexes[-1:]]) + use.offset)]


def _use_in(tokens: list[Token], name: str) -> _Use | None:
    """None if the text is not yet plain, as that of nasm's listing may be."""
    tokens = tokens[2:] if tokens[1:] and tokens[1].text == ":" else tokens
    start = 1
    for operand in split(tokens[start:]):
        texts = [each.text.lower() for each in operand]
        first, end = (texts.index("[") + 1, len(texts) - 1) if "[" in texts else (0, len(texts))
        inside = [each for each in operand[first:end] if each.text.lower() not in _QUALIFIERS]
        try:
            value = evaluate(
                inside, lambda text: Value(0, {text.lower() if text.lower() in GENERAL else text: 1})
            )
        except CannotFollowError:
            value = Value(None)
        spelt = next(
            (each for each in value.terms if name == each or (each[0] == "." and name.endswith(each))), None
        )
        if spelt and value.number is not None:
            before = text_of(tokens[: start + first]) + " " * (not first)
            registers = {each: count for each, count in value.terms.items() if each in GENERAL}
            others = [(each, count) for each, count in value.terms.items() if each not in (spelt, *registers)]
            terms = [(f"{abs(n)}*" * (abs(n) > 1) + each, n) for each, n in others]
            terms += [(str(abs(value.number)), value.number)] * bool(value.number)
            offset = "".join(f" {'+' if count > 0 else '-'} {each}" for each, count in terms)
            return _Use(before, text_of(tokens[start + end :]), registers, offset)
        start += len(operand) + 1
    return None
