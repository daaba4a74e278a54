"""The tables of effects for ARM, AArch64 and RISC-V, against capstone's decoder on random instructions."""

import random
import re
from collections import Counter

import capstone
import pytest

from piclint.assembly.assembler import assemble, initial_context
from piclint.model.build import Build
from piclint.model.source import SourceFile, Span
from piclint.model.statement import Form, Statement
from piclint.model.traced import Origin, Spelling, Spelt
from piclint.targets import TARGETS
from piclint.targets.operations import Control

RISCV = capstone.CS_MODE_RISCV64
for extension in ("FD", "A", "V", "ZBA", "ZBB", "ZBS"):
    RISCV |= getattr(capstone, f"CS_MODE_RISCV_{extension}")
DECODERS = {
    "aarch64": (capstone.CS_ARCH_AARCH64, capstone.CS_MODE_ARM),
    "arm": (capstone.CS_ARCH_ARM, capstone.CS_MODE_ARM | capstone.CS_MODE_V8),
    "riscv64": (capstone.CS_ARCH_RISCV, RISCV),
}
WORDS = 80_000
FORMS_OF_EACH = 4
# Where the decoder is wrong or leaves a register out, and where two equal sources cancel.
DIFFERENT = {
    "aarch64": r"cas.*|while\w+ \{.*|(sbc|sub|eor|cmeq)s? \S+ (\S+), \2",
    "arm": r"v?(push|pop)\w\w .*|msr.*|vfm[as]l.*|.*, rrx.*|(sbc|sub|v?eor|vsub|vceq)\S* \S+ (\S+), \3",
    "riscv64": r"amocas\.q.*|\S+m .*, v0|v(sha2|ghsh|sm3c|aes).*|(sub|subw|xor|vxor.vv) \S+ (\S+), \3.*",
}
# It counts an exclusive access as both kinds, and a prefetch as a load.
VAGUE_ACCESS = re.compile(r"(ld|st)[al]?x[rp]|prf|strex|ldrd|sc\.")
SHIFT_BY_REGISTER = re.compile(r"(?:ls[lr]|asr|ror) ([a-z]\w+)$")  # the decoder leaves that out too


def samples(target):
    """A few of each mnemonic in each shape."""
    decoder, detailed = capstone.Cs(*DECODERS[target]), capstone.Cs(*DECODERS[target])
    detailed.detail = True
    generator, seen = random.Random(1), Counter()
    for _ in range(WORDS):
        word = generator.getrandbits(32) | (3 if target == "riscv64" else 0)
        if target == "arm" and word >> 28 < 12:  # most are to have no condition
            word = word & 0x0FFFFFFF | 0xE0000000
        code = word.to_bytes(4, "little")
        for _, _, mnemonic, arguments in decoder.disasm_lite(code, 0):
            seen[
                shape := (mnemonic.partition(".")[0], re.sub(r"[^,\[!{]", "", arguments.partition("}")[0]))
            ] += 1
            if seen[shape] <= FORMS_OF_EACH:
                yield from detailed.disasm(code, 0)


def operation_of(target, text):
    spelt = Spelt(Origin(Span(SourceFile("a.c", text), 0, len(text)), Spelling.PLAIN))
    listing, _ = assemble(
        Statement(Form.BASIC, spelt, spelt), target, initial_context(target, Build(target.name))
    )
    known = [each for each in listing.instructions if target.knows(each)]
    return target.processor.operation(known[0]) if known else None


def followed(processor, names):
    families = {family for name in names for family in processor.families(name)}
    flags = {"cc"} if families & {"nzcv", "cpsr", "cc"} else set()
    return flags | {f for f in families if f in (*processor.general, "sp") or processor.is_vector(f)}


def accesses_of(decoded):
    return sum({each.access for each in decoded.operands if each.type == capstone.CS_OP_MEM})


def kinds_of(transfer):
    return transfer and capstone.CS_AC_READ * transfer.loads + capstone.CS_AC_WRITE * transfer.stores


@pytest.mark.parametrize("name", DECODERS)
def test_the_table_agrees_with_the_decoder(name):
    target, wrong, compared = TARGETS[name], {}, 0
    processor = target.processor
    for decoded in samples(name):
        text = f"{decoded.mnemonic} {decoded.op_str}"
        operation = operation_of(target, text)
        if operation is None or operation.control is not Control.NEXT or re.fullmatch(DIFFERENT[name], text):
            continue
        compared += 1
        reads, writes = (followed(processor, map(decoded.reg_name, each)) for each in decoded.regs_access())
        reads |= followed(processor, SHIFT_BY_REGISTER.findall(text))
        own_reads, own_writes = followed(processor, operation.reads), followed(processor, operation.writes)
        # Whether a destination that is partly kept counts as read is a matter of taste.
        kept = own_writes if operation.merges or operation.conditional else set()
        if own_writes != writes or own_reads - kept != reads - kept:
            wrong[decoded.mnemonic.partition(".")[0]] = (
                f"{text}: writes {own_writes - writes or ''}/{writes - own_writes or ''} "
                f"reads {own_reads - reads or ''}/{reads - own_reads or ''}"
            )
        accesses = 0 if VAGUE_ACCESS.match(text) else accesses_of(decoded)
        if accesses and accesses != kinds_of(operation.transfer):
            wrong[decoded.mnemonic] = f"{text}: accesses memory as {accesses}"
    assert not wrong, "\n".join([f"{len(wrong)} mnemonics, {compared} compared", *wrong.values()])
    assert compared > 1000
