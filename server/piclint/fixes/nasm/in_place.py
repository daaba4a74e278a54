"""The repairs that need no register: `rel`, `lea` and `wrt ..plt` on x86-64, and a writable section."""

import re
from collections.abc import Iterator, Mapping, Sequence

from piclint.analysis.nasm import Assembled, Faulty
from piclint.fixes.editing.distances import parting_doubts, parting_premises
from piclint.fixes.editing.plt import OVERWRITTEN
from piclint.fixes.editing.source import line_before, line_break
from piclint.fixes.nasm.macros import is_elf_only
from piclint.fixes.nasm.patch import Patch
from piclint.fixes.nasm.wrapping import Readers, spans_for
from piclint.fixes.x86.routines import routine_of
from piclint.languages.nasm.blocks import Line, blocks_of
from piclint.languages.nasm.tokens import Token
from piclint.model.assembly import Data, Immediate, Instruction, Item, Memory, Register
from piclint.model.findings import Fact, Premise
from piclint.model.source import Span
from piclint.model.symbols import Kind, Use
from piclint.targets.x86.registers import GENERAL, sized_name

MIN_FOR_DEFAULT = 3  # fewer references get a `rel` each
REACH = 200  # characters of an address

_WIDE_REGISTER = re.compile(r"(?i)r([a-ds][xip]|[db][ip]|\d+[dwb]?)")
_MOVE = re.compile(r"(?i)(mov)(\s+)([^\s,\[]+)(\s*,\s*)(?:(?:strict|[dq]word)\s+)*([^,\[\n]+)")
_SECTION = re.compile(r"(?im)^[^;\n]*?\b(?:section|segment)[ \t]+([^\s\];]+)([^\];\r\n]*)")
_RELRO = ".data.rel.ro progbits alloc write"


def in_place(
    codes: Sequence[Assembled], faults: Mapping[Faulty, Assembled], readers: Readers
) -> Iterator[Patch]:
    yield from _moved_sections(codes, [each for each in faults if isinstance(each.reference.item, Data)])
    if codes[0].site.target.pointer_size == 8:
        plain = {f: code for f, code in faults.items() if f.reference.modifier is None}
        own = {f: code for f, code in plain.items() if _is_own(f, code)}
        yield from _relative(codes, [each for each in own if _is_unindexed(each)])
        yield from _loaded(codes, [each for each in own if _is_moved(each)])
        yield from _through_plt(
            codes[0], {f: c for f, c in plain.items() if f.reference.field.use is Use.CALL}, readers
        )


def _is_own(fault: Faulty, code: Assembled) -> bool:
    item, position = fault.reference.item, fault.reference.field.position
    is_single = isinstance(item, Instruction) and len(code.reading.values[item][position].terms) == 1
    return is_single and code.site.binds_locally(fault.reference.symbol)


def _is_unindexed(fault: Faulty) -> bool:
    argument, words = fault.reference.field.argument, fault.reference.item.text.text.lower().split()
    return isinstance(argument, Memory) and not argument.segment and "abs" not in words


def _is_moved(fault: Faulty) -> bool:
    item = fault.reference.item
    return (
        isinstance(item, Instruction) and item.mnemonic == "mov" and isinstance(item.arguments[0], Immediate)
    )


def _tokens(codes: Sequence[Assembled]) -> Iterator[tuple[Item, Line, list[Token]]]:
    for code in codes:
        yield from (
            (item, e.line, e.tokens) for item, e in zip(code.items, code.reading.entries, strict=True)
        )


def _relative(codes: Sequence[Assembled], faults: list[Faulty]) -> Iterator[Patch]:
    """nasm passes over `rel` in 32-bit code."""
    by_item = {each.reference.item: each for each in faults}
    brackets: dict[Span, list[Faulty | None]] = {}
    for item, _, tokens in _tokens(codes) if faults else ():
        for token in (each for each in tokens if each.text == "[" and each.trail):
            brackets.setdefault(token.trail[0], []).append(by_item.get(item))
    own = {span: list(filter(None, found)) for span, found in brackets.items() if all(found)}
    # Where 32-bit code may share the text, its own repair wants the brackets.
    may_be_shared = any("%if" in file.text.lower() for file in codes[0].reading.inputs.files)
    is_better = may_be_shared or len(own) >= MIN_FOR_DEFAULT or sum(map(len, own.values())) < len(faults)
    if faults and is_better and (patch := _by_default(codes, faults)):
        yield patch
        return
    may_be_i386 = "target" in codes[0].site.build.assumed and not _is_for_64_bits(codes[0])
    for span, found in own.items():
        patch = Patch(f"Address `{found[0].reference.symbol.name}` relative to rip", found)
        is_upper = found[0].reference.item.text.text.split()[0].isupper()
        before, macro, _ = span.file.text[span.end : span.end + REACH].partition("]")[0].partition("PIC_REL(")
        if not (macro or may_be_i386):
            patch.replace(span, "[REL " if is_upper else "[rel ")
        elif macro and not before:  # on i386 it adds a register, beside which nasm warns of `rel`
            patch.replace(span._replace(end=span.end + len(macro)), "[PIC_RIP(")
        else:
            continue
        yield patch


def _by_default(codes: Sequence[Assembled], faults: list[Faulty]) -> Patch | None:
    """Only if it changes no other address, and no branch of the text sets another default."""
    inputs, items = codes[0].reading.inputs, {each.reference.item for each in faults}
    others = (each for code in codes for each in code.site.listing.instructions if each not in items)
    addresses = (each for item in others for each in item.arguments if isinstance(each, Memory))
    if any(not each.has_register and each.segment not in ("fs", "gs") for each in addresses):
        return None
    if any(re.search(r"(?im)^[^;\n]*\bdefault\b", file.text) for file in inputs.files):
        return None
    first = blocks_of(inputs.main).lines[0].span
    patch, lead = Patch("Put `default rel` at the top", faults), line_before(first.file, first.start)
    text = f"default rel{line_break(first.file, first.start)}{lead.lstrip(chr(0xFEFF))}"
    patch.replace(first._replace(end=first.start), text, first)
    return patch


def _loaded(codes: Sequence[Assembled], faults: list[Faulty]) -> Iterator[Patch]:
    """`mov rax, x` becomes `lea rax, [rel x]`, which means the same in 32-bit code."""
    by_item = {each.reference.item: each for each in faults}
    lines: dict[Line, list[Faulty | None]] = {}
    for item, line, _ in _tokens(codes) if faults else ():
        lines.setdefault(line, []).append(by_item.get(item))
    for line, found in ((line, list(filter(None, found))) for line, found in lines.items() if all(found)):
        words = _MOVE.fullmatch(line.span.text)
        to = words and _destination(words[3], found, codes[0])
        if words and to:
            patch = Patch(f"Take the address of `{found[0].reference.symbol.name}` with `lea`", found)
            lea, rel = ("LEA", "REL") if words[1].isupper() else ("lea", "rel")
            patch.replace(line.span, f"{lea}{words[2]}{to}{words[4]}[{rel} {words[5]}]")
            yield patch


def _destination(spelt: str, faults: list[Faulty], code: Assembled) -> str | None:
    items = (each.reference.item for each in faults)
    registers = [each.arguments[-1] for each in items if isinstance(each, Instruction)]
    sizes = {GENERAL[each.name].size if isinstance(each, Register) else None for each in registers}
    if sizes == {4} and spelt.lower() in GENERAL and _names_wide_register(code):
        return sized_name(GENERAL[spelt.lower()].family, 8)
    return spelt if sizes == {8} else None


def _is_for_64_bits(code: Assembled) -> bool:
    says_so = re.search(r"(?im)^[^;\n]*\b(bits\s+64|use64)\b", code.reading.inputs.main.text)
    return says_so is not None or _names_wide_register(code)


def _names_wide_register(code: Assembled) -> bool:
    return any(_WIDE_REGISTER.fullmatch(word) for each in code.items for word in each.text.text.split())


def _through_plt(code: Assembled, faults: Mapping[Faulty, Assembled], readers: Readers) -> Iterator[Patch]:
    inputs = code.reading.inputs
    # In 32-bit code the PLT would need ebx.
    is_plain = is_elf_only(inputs) and not any("%if" in file.text.lower() for file in inputs.files)
    patches: dict[Span, Patch] = {}
    direct = dict.fromkeys(each for each in faults if each.reference.addend == 0)
    for fault, span in spans_for(readers, direct, alone=True).items():
        patch = patches.setdefault(span, Patch(f"Call `{fault.reference.symbol.name}` through the PLT"))
        patch.faults.append(fault)
        if _may_hand_over(faults[fault], fault):
            patch.premises.add(Premise(Fact.WRITTEN_IN_C, fault.reference.symbol.name))
        if is_plain:
            patch.replace(span, f"{span.text} wrt ..plt")
        else:
            patch.wrap(span, "PIC64_PLT")
    yield from patches.values()


def _may_hand_over(code: Assembled, call: Faulty) -> bool:
    """Whether a register that the PLT overwrites may hold something for the callee, or for afterwards."""
    routine = routine_of(code.site, call.reference.item)
    is_alone = routine.callers is not None and routine.is_self_contained
    return not (routine.mentioned if is_alone else routine.code.named).isdisjoint(OVERWRITTEN["x86-64"])


def _moved_sections(codes: Sequence[Assembled], faults: list[Faulty]) -> Iterator[Patch]:
    """All of a section moves, so that what lies side by side stays so."""
    inputs = codes[0].reading.inputs
    with_code = {each.section.name for code in codes for each in code.site.listing.instructions}
    directives = [(file, match) for file in inputs.files for match in _SECTION.finditer(file.text)]
    for name in dict.fromkeys(each.reference.item.section.name for each in faults):
        found = [each for each in faults if each.reference.item.section.name == name]
        own = [(file, match) for file, match in directives if match[1] == name]
        is_plain = all(match[1].startswith(".") and match[1] != _RELRO.split()[0] for _, match in directives)
        is_whole = all(each.reference.kind is Kind.ABSOLUTE for each in found)
        if name in with_code or not (own and is_plain and is_whole and name.startswith(".rodata")):
            continue
        patch = Patch(f"Move `{name}` to `.data.rel.ro`", found)
        patch.doubts += (doubt for code in codes for doubt in parting_doubts(code.site, name))
        patch.premises.update(*(parting_premises(code.site, name) for code in codes))
        for file, match in own:
            span = Span(file, match.start(), match.end() + match.string.startswith("]", match.end()))
            alignment = re.search(r"(?i)align\s*=\s*\S+", match[2])
            head = span.text[: match.start(1) - span.start]
            moved = f"{head}{_RELRO} {alignment[0] if alignment else 'align=8'}"
            span = span._replace(end=span.start + len(span.text.rstrip()))
            moved += "]" * span.text.endswith("]")
            read = span._replace(start=match.start(1))
            patch.replace(span, moved if is_elf_only(inputs) else _for_elf(moved, span), read)
        yield patch


def _for_elf(moved: str, old: Span) -> str:
    tests = (
        f"%{word} __OUTPUT_FORMAT__,{name}"
        for word, name in zip(("ifidn", "elifidn", "elifidn"), ("elf", "elf32", "elf64"), strict=True)
    )
    lines = [line for test in tests for line in (test, moved)]
    return line_break(old.file, old.start).join([*lines, "%else", old.text, "%endif"])
