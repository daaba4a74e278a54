"""Holds the table of effects, and the widths of memory accesses, to iced-x86's."""

import itertools
import re
from functools import cache

import iced_x86 as iced
import pytest

from piclint.assembly.syntax import parse_instruction
from piclint.model.assembly import Instruction, Memory, Register
from piclint.targets.x86.effects import CARRY, STATUS, effects_of
from piclint.targets.x86.registers import GENERAL, family_of
from piclint.targets.x86.widths import access_size

Access = iced.OpAccess
READS = {Access.READ, Access.COND_READ, Access.READ_WRITE, Access.READ_COND_WRITE}
WRITES = {Access.WRITE, Access.COND_WRITE, Access.READ_WRITE, Access.READ_COND_WRITE}
REGISTER_NAMES = {value: name.lower() for name, value in vars(iced.Register).items() if name.isupper()}
Flag = iced.RflagsBits
FLAG_GROUPS = {CARRY: Flag.CF, STATUS: Flag.OF | Flag.SF | Flag.ZF | Flag.AF | Flag.PF}
# Where the table differs on purpose: it gives the kernel's convention for a system call, leaves out x87's
# state and the control registers' undefined flags, and does not count zeroing the unused halves of vectors.
DIFFERENT = re.compile(r"syscall|int |frstor|fnsave|mov.*%[cdt]r\d|vzero|xchg\w? (%\w+),\1")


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


@cache
def samples(bits):
    """One instruction of each form that iced knows, as iced and as piclint read it."""
    decoded = {}
    for code in encodings(bits):
        one = iced.Decoder(bits, code).decode()
        if one:
            decoded.setdefault(
                (one.code, one.memory_base, one.has_rep_prefix and one.is_string_instruction), one
            )
    found = []
    for one, suffixed in itertools.product(decoded.values(), (False, True)):
        formatter = iced.Formatter(iced.FormatterSyntax.GAS)
        formatter.gas_show_mnemonic_size_suffix = suffixed
        text = formatter.format(one)
        parsed = parse_instruction("att", text)
        if parsed and parsed.mnemonic and not (one.is_call_far or one.is_jmp_far):
            ours = Instruction(
                None, None, frozenset(), False, parsed.mnemonic, parsed.arguments, (), parsed.prefixes
            )
            found.append((text, one, ours))
    return found


def followed(name):
    return name != "rsp" and (name in GENERAL or re.fullmatch(r"x?mm\d+", name))


def their_effects(one):
    info = iced.InstructionInfoFactory().info(one)
    reads, writes = set(), set()
    for used in info.used_registers():
        name = family_of(re.sub(r"^(r\d+)l$", r"\1b", REGISTER_NAMES[used.register]))
        if followed(name):
            reads.update([name] * (used.access in READS))
            writes.update([name] * (used.access in WRITES))
    reads |= {group for group, bits in FLAG_GROUPS.items() if one.rflags_read & bits}
    writes |= {group for group, bits in FLAG_GROUPS.items() if one.rflags_modified & bits}
    # Flags that are only partly written keep some of what they held.
    reads |= {g for g, bits in FLAG_GROUPS.items() if one.rflags_modified & bits not in (0, bits)}
    stores = any(
        m.access in WRITES and m.base not in (iced.Register.ESP, iced.Register.RSP)
        for m in info.used_memory()
    )
    return reads, writes, stores


def our_effects(instruction, effects):
    reads, writes = ({family_of(name) for name in names} for names in (effects.reads, effects.writes))
    stores = effects.stores_through is not None
    for position, argument in enumerate(instruction.arguments):
        if isinstance(argument, Register) and followed(family_of(argument.name)):
            reads.update([family_of(argument.name)] * effects.reads_argument(position))
            writes.update([family_of(argument.name)] * effects.writes_argument(position))
        elif isinstance(argument, Memory):
            reads.update(family_of(r.name) for r in (argument.base, argument.index) if r)
            stores |= effects.writes_argument(position)
    return reads, writes, stores


def known(bits):
    listed = ((text, one, ours, effects_of(ours, bits // 8)) for text, one, ours in samples(bits))
    return [sample for sample in listed if sample[3] and not DIFFERENT.match(sample[0])]


@pytest.mark.parametrize("bits", [32, 64])
def test_writes_are_exact_and_no_read_is_missed(bits):
    wrong = []
    for text, one, ours, effects in known(bits):
        reads, writes, stores = our_effects(ours, effects)
        their_reads, their_writes, their_stores = their_effects(one)
        if writes != their_writes or stores != their_stores or not their_reads <= reads:
            wrong.append(f"{text}: writes {writes ^ their_writes}, reads {their_reads - reads}, {stores=}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("bits", [32, 64])
def test_no_general_register_is_read_in_vain(bits):
    wrong = []
    for text, one, ours, effects in known(bits):
        their_reads, their_writes, _ = their_effects(one)
        extra = {r for r in our_effects(ours, effects)[0] - their_reads - their_writes if r in GENERAL}
        if extra and not re.match("nop|prefetch|cl|invlpg", ours.mnemonic):  # iced ignores a hint's address
            wrong.append(f"{text}: {extra}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("bits", [32, 64])
def test_widths_that_are_given_are_right(bits):
    given = [
        (text, size, iced.MemorySizeExt.size(one.memory_size))
        for text, one, ours, effects in known(bits)
        for position, argument in enumerate(ours.arguments)
        if isinstance(argument, Memory) and argument.base and effects.arguments[position] != "a"
        if (size := access_size(ours, position, bits // 8))
    ]
    wrong = [f"{text}: {ours}, not {theirs}" for text, ours, theirs in given if ours != theirs]
    assert not wrong, "\n".join(wrong)
    assert len(given) > 1500


@pytest.mark.parametrize("bits", [32, 64])
def test_the_table_holds_nearly_every_instruction(bits):
    everything = {one.mnemonic for _, one, _ in samples(bits)}
    listed = {one.mnemonic for _, one, _, _ in known(bits)}
    assert len(listed) > 0.88 * len(everything) > 900
