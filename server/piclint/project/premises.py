"""Searches a tree's text for what would make a repair's premise untrue. It errs towards finding that."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from enum import Enum, auto

from piclint.languages import language_of
from piclint.model.findings import Fact, Premise
from piclint.model.source import SourceFile
from piclint.preprocessor.macros import word_set
from piclint.preprocessor.tokens import masked, plain_lines
from piclint.project.callers import DEFINE, HiddenCallers, is_c, uncommented
from piclint.project.parameters import argument_bytes

REACH = 200  # characters, each way

_ATTRIBUTES = "regparm fastcall thiscall regcall vectorcall ms_abi interrupt no_caller_saved_registers"
_CONVENTIONS = frozenset(
    spelling
    for name in (*_ATTRIBUTES.split(), "preserve_all", "preserve_most")
    for spelling in (name, f"_{name}", f"__{name}", f"__{name}__")
)
_BRANCH = re.compile(r"(?:\b|\\[nt])(call[lq]?|j\w+|bl?x?|tail)\b[^;\n]*$", re.IGNORECASE)
# The compiler and the loader call these, by rules of their own.
_RUNTIME = re.compile(r"__.*|_dl_.*|_?mcount")
_HEEDLESS = re.compile(r"(\.(?i:hidden|globl|global|weak|type|size|protected)|\b(extern|EXTERN))\b[^;\n]*$")
_ASSIGNS = re.compile(r"(\.(?i:set|equ|equiv|eqv)\s+|defsym[\s=,]+)$")
_IS_ASSIGNED = re.compile(r"\s*(=(?!=)|equ\b)", re.IGNORECASE)
_IS_INDIRECT = re.compile(r"(?i)\s*,?\s*[%@]?(gnu_indirect_function|STT_GNU_IFUNC)")
_ALIASES = re.compile(
    r"(?im)(\.(set|equ|equiv|eqv|weakref|thumb_set)\s+[^\s,]+\s*,|\sequ\s"
    r"|(^|[;\"(=,])\s*[\w.$]+\s*=)[ \t(]*\Z"
    r"|\.symver\s+\Z"
)
_INCLUDED_CALL = re.compile(r"(?im)^\s*(call[lq]?|jmp)[ \t]+\Z")
_DEFINING = re.compile(r"(?i)entry|func|fn|start|begin|end|glob|proc|sym|size|type|export|hidden|label|log")
_BRACE = re.compile(r'(?:\bextern\s*"+\s*|\bnamespace\b[\s\w:]{0,200})?\{|\}')
_PARAMETER = re.compile(r"\w\s*\([^()]*\w[\s*]+$")
_IN_DIRECTIVE = re.compile(r"#[^\n]*\Z")
_CAST = r"(\([\w\s*]+\)\s*)"
_AS_BYTES = re.compile(
    rf"((mem\w+|bcopy|\w*write|copy_\w+)\s*\(([^()]|\([^()]*\))*|-\s*{_CAST}+|(char|int8_t)[\sconst]*\*\s*\)\s*)&?$"
)
_WRITES_CODE = re.compile(r"PROT_EXEC|PAGE_EXECUTE|clear_cache\b|\bmprotect\b")
# A flag that takes a scratch register out of the calling convention.
_KEEPS_SCRATCH = re.compile(r"-f(fixed|call-saved)-([er]?([acd]x|[sd]i)|r[89]|r1[01])\b")
# A global variable in a register that calls may destroy, or that i386's fixes borrow across a call.
_PINS_SCRATCH = re.compile(
    r'(?m)^(?:\S[^{\n]*)?\bregister\b[^;(=\n]*asm_*\s*\(\s*"%?'
    r'(r[89]|r1[01]|[er]?([sd]i|[acd]x)|e?b[xp])"\s*\)\s*;'
)
_HIGH_HALF = re.compile(r"(?i)(?:adrp|lui)\s+(\S+?)\s*,\s*(?:%+hi\(|:pg_hi21:)?$")
_LOW_HALF = re.compile(r"(?i)([^\s,\[]+)\s*,\s*(?:#?:lo12:|%+lo\()$")
_STARTS_WITH_DATA = re.compile(
    r"(?i)[^\n;]*[\s;]+(\.?(p2|b)?align\b[^\n;]*[\s;]+)*(\.(long|quad|x?word|[48]byte|dc\.\w)|d[dq])\s"
)
_LINK = r"(lr|r14|x30|ra)\b"
_TOUCHES_RETURN = re.compile(rf"(?i)\b({_LINK}|[er]sp\b|(push|pop|ret|call|bl)[lq]?\b)")
_MISUSES_RETURN = re.compile(
    rf"(?i)\b(add|sub)\w*\s+(pc|{_LINK})\s*,\s*({_LINK}|#)|[\[(]{_LINK}|\bldm\w*\s+{_LINK}"
    r"|\b(add|sub|inc)\w*\s[^;\n]*?(?<![\w)])0?(\(%[er]sp\)|\[[er]sp\])|\bpop[lq]?\s+%?[er][a-ds][xi]\b"
)


class _Mention(Enum):
    CALL = auto()  # by assembly
    JUMP = auto()
    LABEL = auto()
    ASSEMBLY = auto()  # any other, outside the file that has its label
    ADDRESS = auto()  # code takes it, or C does other than call it
    OFFSET = auto()  # something is added to it
    BYTES = auto()  # it is declared as data, measured or copied
    PAIRED = auto()  # C subtracts or compares it and an array from another file
    TAKEN = auto()  # assembly declares it or takes its address, outside the file that has its label
    STORED = auto()  # the file that has its label does
    ALIAS = auto()  # it is given another name
    ARGUMENT = auto()  # of a macro that may define it, or call it
    VOID = auto()  # C declares that it returns nothing
    LOW_HALF = auto()  # with no high half in that register
    ODD_RETURN = auto()  # its code adds to its return address, or reads from there
    CONTINUED = auto()  # it is a section, and the file's part starts with data that has no label
    INDIRECT = auto()  # the loader picks its code
    NUMBER = auto()
    DEFINITION = auto()
    EXTERN = auto()
    CONVENTION = auto()  # C declares it with another than the usual


_DECLARATIONS = (_Mention.DEFINITION, _Mention.LABEL, _Mention.EXTERN)
_BELIED_BY = {
    Fact.CALLED_FROM_C: {
        _Mention.CALL,
        _Mention.JUMP,
        _Mention.ASSEMBLY,
        _Mention.CONVENTION,
        _Mention.TAKEN,
        _Mention.ALIAS,
    },
    Fact.WRITTEN_IN_C: {_Mention.LABEL, _Mention.NUMBER, _Mention.ASSEMBLY, _Mention.CONVENTION},
    Fact.TAKES_PUSHED: set(),
    Fact.ENTERED_AT_START: {_Mention.OFFSET, _Mention.BYTES},
    Fact.STANDS_ALONE: {_Mention.PAIRED},
    Fact.NOT_CONTINUED: {_Mention.CONTINUED},
    Fact.HALVES_TOGETHER: {_Mention.LOW_HALF},
    Fact.RETURNS_NOTHING: set(),
    Fact.RETURNS_PLAINLY: {_Mention.ODD_RETURN},
    Fact.DIRECT: {_Mention.INDIRECT},
    Fact.NO_NUMBER: {_Mention.NUMBER},
    Fact.DECLARED: {_Mention.NUMBER},
    Fact.DEFINED: {_Mention.NUMBER},
}
_DOUBTS = {
    Fact.CALLED_FROM_C: "`{name}` may have a calling convention of its own, going by `{file}`",
    Fact.WRITTEN_IN_C: "`{name}` may have a calling convention of its own, going by `{file}`",
    Fact.ENTERED_AT_START: "`{file}` counts bytes from `{name}` or copies them, and the repair changes them",
    Fact.STANDS_ALONE: "`{file}` measures from `{name}` to data that would not move along",
    Fact.NOT_CONTINUED: "the data may go on in the part of `{name}` that `{file}` has",
    Fact.HALVES_TOGETHER: "`{file}` may be handed the high half of the address of `{name}`",
    Fact.RETURNS_PLAINLY: "in `{file}`, `{name}` may skip or read what follows its call",
    Fact.DIRECT: "`{file}` makes `{name}` an indirect function, and its distance may lead to the resolver",
    **dict.fromkeys(
        (Fact.NO_NUMBER, Fact.DECLARED, Fact.DEFINED), "`{file}` makes `{name}` a number, which is no address"
    ),
}


def unproven(premises: Set[Premise], files: Iterable[SourceFile], is_partial: bool) -> dict[Premise, str]:
    """Each with the reason."""
    callees = {premise.name for premise in premises if premise.fact is Fact.TAKES_PUSHED}
    taken = dict.fromkeys(callees, 0)
    found = _mentions({premise.name for premise in premises}, _noting_arguments(files, taken))
    failed = {}
    for premise in premises:
        fact, name, home, pushed = premise
        mentions = found[name] - {
            (each, home) for each in (_Mention.ASSEMBLY, _Mention.TAKEN, _Mention.CONTINUED)
        }
        if paths := [path for kind, path in mentions if kind in _BELIED_BY[fact]]:
            failed[premise] = _DOUBTS[fact].format(name=name, file=os.path.basename(min(paths)))
        elif fact is Fact.CALLED_FROM_C and _RUNTIME.fullmatch(name):
            failed[premise] = f"`{name}` may have a calling convention of its own, going by its name"
        elif fact is Fact.TAKES_PUSHED and taken[name] > pushed:
            failed[premise] = f"the parameters of `{name}` may go on past what is pushed for it"
        elif fact is Fact.DEFINED:
            if all(kind not in (_Mention.DEFINITION, _Mention.LABEL) for kind, _ in found[name]):
                failed[premise] = f"no definition of `{name}` is in sight, so the linker may make it a number"
        elif fact is Fact.DECLARED:
            if all(kind not in _DECLARATIONS for kind, _ in found[name]):
                failed[premise] = f"no declaration of `{name}` is in sight, so -D may make it a number"
        elif fact is Fact.RETURNS_NOTHING and all(kind is not _Mention.VOID for kind, _ in mentions):
            failed[premise] = (
                f"`{name}` may return the first part of the address, since it is not declared `void`"
            )
        elif is_partial and fact is Fact.CALLED_FROM_C:
            failed[premise] = f"the tree is too large to find all the callers of `{name}`"
    return failed


def _noting_arguments(files: Iterable[SourceFile], taken: dict[str, int]) -> Iterator[SourceFile]:
    """Passes the files on, and raises each function's count to the most bytes that C declares for it."""
    for file in files:
        names = [name for name in taken if name in file.text] if is_c(file) else []
        code = masked(plain_lines(file.text)) if names else ""
        depth = _depths(code)
        for name in names:
            for start, before, after in _places(name, code):
                if not depth(start) and after.lstrip().startswith("(") and not _IN_DIRECTIVE.search(before):
                    taken[name] = max(taken[name], argument_bytes(after))
        yield file


def _mentions(names: Set[str], files: Iterable[SourceFile]) -> dict[str, set[tuple[_Mention, str]]]:
    found: dict[str, set[tuple[_Mention, str]]] = defaultdict(set)
    declarations: list[tuple[str, str, frozenset[str]]] = []
    conventions = set(_CONVENTIONS)
    callers, pinning = HiddenCallers(), list[str]()
    partners: list[tuple[str, str, str]] = []
    beside: dict[str, Set[str]] = {}  # the words of the file that has its label
    for file in files:
        words, in_c = word_set(file.text), is_c(file)
        if not words.isdisjoint(_CONVENTIONS):
            for macro, body in DEFINE.findall(plain_lines(file.text)):
                conventions.update([macro] * (not conventions.isdisjoint(word_set(body))))
        pinning += [file.path] * bool(in_c and "register" in words and _PINS_SCRATCH.search(file.text))
        pinning += [file.path] * ("mregparm" in words and "-mregparm=0" not in file.text and not in_c)
        pinning += [file.path] * (not in_c and _KEEPS_SCRATCH.search(file.text) is not None)
        callers.read(file, in_c)
        for name in (name for name in names if words.issuperset(word_set(name))):
            for kind, around in _in_c(name, file) if in_c else _in_other(name, file):
                if kind:
                    found[name].add((kind, file.path))
                declarations.append((name, file.path, word_set(around)))
            partners += ((name, each, file.path) for each in (_partners(name, file.text) if in_c else ()))
            if (_Mention.LABEL, file.path) in found[name]:
                beside[name] = words
    for name, partner, path in partners:
        found[name].update([(_Mention.PAIRED, path)] * (partner not in beside.get(name, ())))
    for name, path, words in declarations:
        found[name].update([(_Mention.CONVENTION, path)] * (not conventions.isdisjoint(words)))
    callers.follow_includes()
    for name in names:
        found[name] |= set(_hidden_calls(name, found[name], callers))
        found[name].update((_Mention.CONVENTION, path) for path in pinning)
    return found


def _hidden_calls(
    name: str, mentions: Set[tuple[_Mention, str]], callers: HiddenCallers
) -> Iterator[tuple[_Mention, str]]:
    """By assembly that does not spell the name beside the call."""
    kinds, homes = {kind for kind, _ in mentions}, {path for kind, path in mentions if kind is _Mention.LABEL}
    yield from ((_Mention.CALL, path) for path in callers.by_part(name))
    yield from ((_Mention.TAKEN, path) for path in callers.by_macros(name) if path not in homes)
    if _Mention.ADDRESS in kinds:
        yield from ((_Mention.CALL, path) for path in callers.by_pointer)
    if not kinds.isdisjoint((_Mention.STORED, _Mention.ADDRESS)):
        yield from ((_Mention.CALL, path) for path in (callers.by_pointer | callers.jumping) - homes)
    if len(homes) > 1:
        yield from ((_Mention.CALL, path) for kind, path in mentions if kind is _Mention.ARGUMENT)


def _partners(name: str, text: str) -> Iterator[str]:
    """The external arrays that C subtracts from it, or compares a pointer with where it starts one at it."""
    operator = rf"[\s)]*(?:-|[<>]=?|[!=]=)\s*{_CAST}*[\s(&]*"
    for _, before, after in _places(name, text):
        loop = re.match(rf"\s*;\s*\w+{operator}(?P<other>\w+)", after)
        found = (
            loop
            or re.match(rf"{operator}(?P<other>\w+)", after)
            or re.search(rf"\b(?P<other>\w+){operator}$", before)
        )
        if found and re.search(rf"\bextern\b[^;(]*\b{found['other']}\s*\[", text):
            yield found["other"]


def _places(name: str, text: str) -> Iterator[tuple[int, str, str]]:
    """Where the name stands, with the text before it and after it."""
    for match in re.finditer(rf"(?:(?<![\w.])|(?<=\\[nt])){re.escape(name)}(?!\w)", text):
        start, end = match.span()
        yield start, text[max(start - REACH, 0) : start], text[end : end + REACH]


def _in_other(name: str, file: SourceFile) -> Iterator[tuple[_Mention | None, str]]:
    """In assembly, or a script."""
    places = list(_places(name, uncommented(file)))
    if language_of(file.path) is None:
        is_set = any(_ASSIGNS.search(before) or _IS_ASSIGNED.match(after) for _, before, after in places)
        yield _Mention.NUMBER if is_set else None, ""
        if any(_ALIASES.search(before) or _INCLUDED_CALL.search(before) for _, before, _ in places):
            yield _Mention.ALIAS, ""
    elif name.startswith(".rodata"):
        first = next((after for _, _, after in places if not after.startswith(".")), "")
        yield _Mention.CONTINUED if _STARTS_WITH_DATA.match(first) else None, ""
    else:
        kinds = set(_in_assembly([place[1:] for place in places]))
        # The calls within an assembly file are followed.
        yield from ((kind, "") for kind in (kinds - {_Mention.CALL} if _Mention.LABEL in kinds else kinds))


def _has_odd_return(code: str) -> bool:
    """Going by the first line of a routine that has to do with its return address."""
    lines = filter(_TOUCHES_RETURN.search, re.split(r"[;\n]|\\n", code))
    return _MISUSES_RETURN.search(next(lines, "")) is not None


def _in_assembly(places: list[tuple[str, str]]) -> Iterator[_Mention]:
    """A file that has the label knows its own jumps and uses. A macro such as `ENTRY(name)` may make it."""
    is_own = any(_is_label(before, after) for before, after in places)
    if _has_lone_half(places):
        yield _Mention.LOW_HALF
    yield from (_Mention.INDIRECT for _, after in places if _IS_INDIRECT.match(after))
    bodies = (after for before, after in places if _is_label(before, after))
    yield from (_Mention.ODD_RETURN for each in bodies if _has_odd_return(each))
    for before, after in places:
        if not is_own and re.search(r"[\w)]\s*-\s*$", before) and not _HEEDLESS.search(before):
            yield _Mention.BYTES
        branch = _BRANCH.search(before.rpartition("\\n")[2])
        if re.match(r"[)\s]*\+", after):
            yield _Mention.OFFSET
        if _ALIASES.search(before) and not re.match(r"\s*-", after):
            yield _Mention.ALIAS
        macro = re.search(r"(?:^|\n)\s*(\w+)\s*\(\s*$", before)
        if macro and not (_DEFINING.search(macro[1]) or after.startswith("):")):
            yield _Mention.ARGUMENT
        if _ASSIGNS.search(before) or (_IS_ASSIGNED.match(after) and not re.match(r"\s*=\s*\.\s", after)):
            yield _Mention.NUMBER
        elif _is_label(before, after):
            yield _Mention.LABEL
        elif branch and (branch[1].lower().startswith(("call", "bl", "jal")) or not is_own):
            yield _Mention.CALL if is_own or not branch[1].lower().startswith("j") else _Mention.JUMP
        elif is_own and not (branch or _HEEDLESS.search(before)):
            yield _Mention.STORED
        elif not is_own:
            is_taken = re.match(r"@GOT|\(%+rip", after) or before.endswith("$") or _HEEDLESS.search(before)
            yield _Mention.TAKEN if is_taken else _Mention.ASSEMBLY


def _has_lone_half(places: list[tuple[str, str]]) -> bool:
    started = {match[1] for before, _ in places if (match := _HIGH_HALF.search(before))}
    for before, after in places:
        if low := _LOW_HALF.search(before):
            base = re.match(r"[^()\n]*\)\((\S+?)\)", after)  # RISC-V's loads and stores name it last
            if (base or low)[1] not in started:
                return True
    return False


def _is_label(before: str, after: str) -> bool:
    by_macro = re.search(r"(^|\n)\s*(\w+\s*\(|\.l?comm\s|c?global\s|(function|const)\s)\s*$", before)
    return bool(by_macro or re.match(r"\)?:", after))


def _in_c(name: str, file: SourceFile) -> Iterator[tuple[_Mention | None, str]]:
    """With the declaration or statement that each mention is part of."""
    text = plain_lines(file.text)
    code, quoted = masked(text), []
    depth, writes_code = _depths(code), _WRITES_CODE.search(code) is not None
    for start, before, after in _places(name, text):
        if code[start] == '"':
            quoted.append((before, after))
            if re.search(r'(alias|weakref|ifunc|asm)_*\s*\(\s*"$', before) and after.startswith('"'):
                yield _Mention.ADDRESS if "asm" in before[-12:] else _Mention.ALIAS, ""
        elif code[start] != " ":
            branches = re.split(r"(?m)[;{}]|^\s*#\s*define.*\n", code[max(start - REACH, 0) : start])[-1]
            lead = re.split(r"(?m)^\s*#.*\n", branches)[-1]
            rest = re.split(r"[;{}]", code[start + len(name) : start + REACH])[0]
            yield (kind := _kind_in_c(lead, rest, depth(start))), branches + rest
            if re.search(r"(?i)ifunc|target_clones", branches + rest) and not depth(start):
                yield _Mention.INDIRECT, ""
            if _INCLUDED_CALL.search(before):  # in a header's part for assembly
                yield _Mention.CALL, ""
            if re.search(r"\bvoid\s+$", lead):
                yield _Mention.VOID, ""
            if re.search(r"\bextern\b[^\[=]*$", lead):
                yield _Mention.EXTERN, ""
            if _is_bytes(lead, rest) or (kind is _Mention.ADDRESS and writes_code):
                yield _Mention.BYTES, ""
    if "asm" in text:
        yield from ((kind, "") for kind in _in_assembly(quoted))


def _depths(code: str) -> Callable[[int], int]:
    """By offset, how many braces are open. Those of a namespace or `extern "C"` do not count."""
    offsets, depths = [0], [0]
    for brace in _BRACE.finditer(code):
        step = -1 if brace[0] == "}" else int(depths[-1] > 0 or brace[0] == "{")
        offsets.append(brace.end())
        depths.append(max(depths[-1] + step, 0))
    return lambda offset: depths[bisect_right(offsets, offset) - 1]


def _is_bytes(lead: str, rest: str) -> bool:
    """Whether C treats a name as data. After a typedef's name, it may be a function."""
    is_scalar = re.search(r"\b(char|short|int|long|void|u?int\d+_t|u\d+)\b", lead) and re.match(
        r"\s*(,|$)", rest
    )
    is_declared = re.match(r"\s*extern\b[^(=]*$", lead) and (is_scalar or rest.lstrip().startswith("["))
    return bool(is_declared or (_AS_BYTES.search(lead) and not rest.lstrip().startswith("(")))


def _kind_in_c(lead: str, rest: str, depth: int) -> _Mention | None:
    is_cast = re.search(r"\*\s*\)\s*&?\s*$|(intptr_t|long)\s*\)\s*&?\s*$", lead) is not None
    if re.match(r"[)\s]*\+", rest) and (is_cast or depth):
        return _Mention.OFFSET
    if depth and re.match(r"\s*\[", rest):
        return _Mention.OFFSET
    lead = lead if depth else re.sub(r"=[^,()\[]*,", ",", lead)  # an earlier declarator's initialiser
    is_typed = re.search(r"[\w*,]\s*$", lead) and not re.search(r"=|\b(return|define|else)\b", lead)
    is_initialised = "=" in rest
    if (is_typed or not lead.strip()) and depth == 0:
        is_private = re.search(r"\b(static|typedef)\b", lead) or (
            _PARAMETER.search(lead) and not is_initialised
        )
        return _Mention.DEFINITION if not is_private and (is_initialised or "extern" not in lead) else None
    return None if rest.lstrip().startswith("(") else _Mention.ADDRESS
