"""Holds what piclint makes of each x86 instruction to iced-x86's tables: registers, flags, stores, widths."""

import itertools
import os
import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import iced_x86 as iced
import pytest

from piclint.check.checker import Checker
from piclint.check.sources import SourceCheck
from piclint.check.workers import Workers
from piclint.project.files import DiskFiles
from piclint.project.settings import Settings

Access = iced.OpAccess
READS = {Access.READ, Access.COND_READ, Access.READ_WRITE, Access.READ_COND_WRITE}
WRITES = {Access.WRITE, Access.COND_WRITE, Access.READ_WRITE, Access.READ_COND_WRITE}
REGISTER_NAMES = {value: name.lower() for name, value in vars(iced.Register).items() if name.isupper()}
REGISTERS = {name: value for value, name in REGISTER_NAMES.items()}
CONSTRAINTS = {"rax": "a", "rbx": "b", "rcx": "c", "rdx": "d", "rsi": "S", "rdi": "D"}
TARGETS = {32: "i386", 64: "x86-64"}
Flag = iced.RflagsBits
# The two groups of flags that are followed, each by an instruction that reads it.
FLAG_GROUPS = {"setc": Flag.CF, "seto": Flag.OF | Flag.SF | Flag.ZF | Flag.AF | Flag.PF}
ALL_FLAGS = sum(FLAG_GROUPS.values())
# Where the table differs on purpose: it gives the kernel's convention for a system call, leaves out x87's
# state and the control registers' undefined flags, and does not count zeroing the unused halves of vectors.
DIFFERENT = re.compile(r"syscall|int |frstor|fnsave|mov.*%[cdt]r\d|vzero|xchg\w? (%\w+),\1")
# What these leave in a register is not worked out, so it is no proven clobber.
UNSETTLED = re.compile(r"leave|xchgb? %al,%dh")


def opcodes(bits):
    wide = [b"", b"\x48"] if bits == 64 else [b""]
    for prefix, rex, escape in itertools.product(
        [b"", b"\x66", b"\xf2", b"\xf3"], wide, [b"", b"\x0f", b"\x0f\x38", b"\x0f\x3a"]
    ):
        yield prefix + rex + escape
    for table, w, source, length, prefix in itertools.product((1, 2, 3), (0, 1), (15, 8), (0, 1), range(4)):
        yield bytes([0xC4, 0xE0 | table, w << 7 | source << 3 | length << 2 | prefix])
        if bits == 64:
            yield bytes([0x62, 0xF0 | table, w << 7 | source << 3 | 4 | prefix, 0x08 | length << 6])


def encodings(bits):
    """Every opcode, with each value of the ModRM byte's middle field, on a register and on memory."""
    tails = [
        bytes([mode | field << 3, 0x33, 5, 0, 0, 0, 0, 0, 0, 0]) for mode in (0xC6, 4) for field in range(8)
    ]
    for start, opcode in itertools.product(opcodes(bits), range(256)):
        grouped = len(start) < 3 or opcode in (0x71, 0x72, 0x73, 0xAE, 0xF3)
        for tail in tails if grouped else (tails[1], tails[9]):
            yield start + bytes([opcode]) + tail
    for start, last in itertools.product(
        [b"\x0f\x01", b"\x0f\xae", *(bytes([b]) for b in range(0xD8, 0xE0))], range(256)
    ):
        yield start + bytes([last]) + bytes(8)
    for last in range(256):
        yield b"\x0f\x0f\xca" + bytes([last])


class Sample(NamedTuple):
    text: str
    decoded: iced.Instruction
    reads: set
    writes: set
    stores: bool


def family(register):
    name = REGISTER_NAMES[iced.RegisterExt.full_register(register)].replace("zmm", "xmm")
    is_followed = iced.RegisterExt.is_gpr(register) or re.fullmatch(r"x?mm\d+|k\d", name)
    return name if is_followed and name != "rsp" else None


def sample(text, one):
    info = iced.InstructionInfoFactory().info(one)
    reads, writes = (
        {family(used.register) for used in info.used_registers() if used.access in kinds} - {None}
        for kinds in (READS, WRITES)
    )
    stack = (iced.Register.ESP, iced.Register.RSP)
    stores = any(used.access in WRITES and used.base not in stack for used in info.used_memory())
    return Sample(text, one, reads, writes, stores)


@cache
def samples(bits):
    """One instruction of each form that iced knows and that goes on to the next, with and without suffix."""
    decoded, found = {}, {}
    for code in encodings(bits):
        one = iced.Decoder(bits, code).decode()
        if one and one.flow_control == iced.FlowControl.NEXT:
            key = one.code, one.memory_base, one.has_rep_prefix and one.is_string_instruction
            decoded.setdefault(key, one)
    for one, suffixed in itertools.product(decoded.values(), (False, True)):
        formatter = iced.Formatter(iced.FormatterSyntax.GAS)
        formatter.gas_show_mnemonic_size_suffix = suffixed
        text = formatter.format(one)
        if not DIFFERENT.match(text):
            found.setdefault(text, sample(text, one))
    return list(found.values())


def escaped(text):
    return re.sub("[%{|}]", r"%\g<0>", text)


def judged(bits, statements, *rules):
    """The findings of each statement, or None where it was not judged."""
    results, path = [], os.path.realpath("text.c")
    for start in range(0, len(statements), 2_000):
        part = statements[start : start + 2_000]
        source = "static long table[64];\n" + "".join(
            f"void f{n}(long x, long y) {{ asm volatile({text}); }}\n" for n, text in enumerate(part)
        )
        settings = Settings((TARGETS[bits],), rules=(*rules, "all"), isolated=True)
        workers = Workers(Checker(DiskFiles({path: source})))
        # Fixes take most of the time, and only the tests of that rule read them.
        report = SourceCheck([path], settings, workers, proposes_fixes="absolute-address" in rules).run()
        by_line = defaultdict(list, {entry.line: None for entry in report.unchecked})
        for finding in report.findings:
            if by_line[finding.place.line] is not None:
                by_line[finding.place.line].append(finding)
        results += [by_line[n + 2] for n in range(len(part))]
    return results


@cache
def known(bits):
    """The samples that piclint has effects for, with their findings. Clobbering `%xmm7` shows any doubt."""
    statements = [f'"{escaped(each.text)}; pxor %%xmm7, %%xmm7" ::: "cc"' for each in samples(bits)]
    results = judged(bits, statements, "undeclared-clobber", "undeclared-vector-clobber", "undeclared-memory")
    return [
        (each, findings)
        for each, findings in zip(samples(bits), results, strict=True)
        if findings and not any("not known" in text for finding in findings for text in finding.conditions)
    ]


def assert_none(wrong):
    assert not wrong, "\n".join(wrong)


BITS = pytest.mark.parametrize("bits", [32, 64])


@BITS
def test_the_table_holds_nearly_every_instruction(bits):
    everything = {each.decoded.mnemonic for each in samples(bits)}
    listed = {each.decoded.mnemonic for each, _ in known(bits)}
    assert len(listed) > 0.88 * len(everything) > 900


@BITS
def test_writes_and_stores_are_exact(bits):
    wrong = []
    for each, findings in known(bits):
        if UNSETTLED.match(each.text):
            continue
        names = re.findall(r"`%(\w+)`", " ".join(each.message for f in findings for each in (f, *f.related)))
        writes = {family(REGISTERS[name]) for name in names} - {None}
        stores = any("this stores" in finding.message for finding in findings)
        if (writes, stores) != (each.writes | {"xmm7"}, each.stores):
            wrong.append(f"{each.text}: writes {writes ^ (each.writes | {'xmm7'})}, {stores=}")
    assert_none(wrong)


def reading(each, registers):
    """An output that is written first needs `&` just if the instruction reads one of these inputs."""
    inputs = ", ".join(f'"{CONSTRAINTS[name]}"(x + {n})' for n, name in enumerate(sorted(registers)))
    return f'"mov $1, %0; {escaped(each.text)}" : "=r"(y) : {inputs}'


@BITS
def test_reads_of_general_registers_are_exact(bits):
    cases = []
    for each, _ in known(bits):
        # Every memory operand has the same address, so that of vector instructions need not be tried.
        if not ("mm" in each.text and "(" in each.text):
            cases += [(each, {name}, True) for name in sorted(each.reads & CONSTRAINTS.keys())]
            unused = CONSTRAINTS.keys() - each.reads - each.writes
            is_hint = re.match("nop|prefetch|cl|invlpg", each.text)  # iced ignores its address
            cases += [(each, unused, False)] if unused and not is_hint else []
    results = judged(bits, [reading(each, names) for each, names, _ in cases], "operand-overwritten")
    assert len(cases) > 3_000
    assert_none(
        [
            f"{each.text}: {names} {'missed' if is_read else 'read in vain'}"
            for (each, names, is_read), findings in zip(cases, results, strict=True)
            if bool(findings) != is_read
        ]
    )


def fixed_texts(findings):
    return [edit.text for finding in findings or () for fix in finding.fixes for edit in fix.edits]


def test_a_fix_keeps_the_flags_that_are_needed():
    """The GOT's address is fetched with `lea` where the flags may be live, and otherwise with `add`."""
    cases = []
    for each in {each.decoded.code: each for each, _ in known(32)}.values():
        one = each.decoded
        for reader, flags in FLAG_GROUPS.items():
            # Flags that are only partly written keep some of what they held.
            is_live = bool(one.rflags_read & ALL_FLAGS or one.rflags_modified & flags != flags)
            # With a count of zero, nothing is written.
            is_dead = one.rflags_modified & ALL_FLAGS == ALL_FLAGS and not re.search("%cl,|^rep", each.text)
            if (is_live or is_dead) and (one.rflags_read or one.rflags_modified or "mm" not in each.text):
                cases.append((f"{escaped(each.text)}; {reader} %%al", is_live))
    statements = [f'"cmpl $1, %%eax; movl outside, %%eax; {text}" ::: "eax", "memory"' for text, _ in cases]
    wrong, fetched = [], 0
    for (text, is_live), findings in zip(cases, judged(32, statements, "absolute-address"), strict=True):
        if fetch := re.search(r"(leal |addl \$)_GLOBAL_OFFSET_TABLE_", " ".join(fixed_texts(findings))):
            fetched += 1
            wrong += [f"{text}: {fetch[1]}"] * (is_live != (fetch[1] == "leal "))
    assert_none(wrong)
    assert fetched > 1_000


@BITS
def test_widths_that_are_given_are_right(bits):
    """A fix that passes part of an array as an "m" operand says how many bytes that is."""
    address = re.compile(r"\(%[er]bx,%[er]si(,1)?\)")
    cases = [each for each, _ in known(bits) if address.search(each.text)][::5]  # each takes 15 ms
    statements = [f'"{escaped(address.sub("table+64", each.text))}" ::: "cc"' for each in cases]
    given = [
        (each.text, int(size[1]), iced.MemorySizeExt.size(each.decoded.memory_size))
        for each, findings in zip(cases, judged(bits, statements, "absolute-address"), strict=True)
        if (size := re.search(r"char \(\*\)\[(\d+)\]", " ".join(fixed_texts(findings))))
    ]
    assert_none([f"{text}: {ours}, not {theirs}" for text, ours, theirs in given if ours != theirs])
    assert len(given) > 200
