"""Every spelling on Mach-O and PE, against clang with ld64.lld, and against MinGW's binutils.

lld lets some things pass that Apple's and Microsoft's linkers are documented to refuse. Those are looked
for in the object: on Mach-O an address in `__TEXT` or in 32 bits, and on Windows's arm64 `ADDR32`.
"""

import re
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.tools import need, run

X86 = [
    *("incl S", "movl $S, %eax", "movq $S, %rax", "movabsq $S, %rax", "movl S(,%rcx,4), %eax"),
    *("incl S(%rip)", "leaq S+4(%rip), %rax", ".quad S", ".long S", ".data\n.quad S", ".data\n.long S"),
]
ARM = ["ldr x0, S", "ldr x0, =S", "movz x0, #:abs_g0_nc:S", "adrp x0, :got:S", ".quad S", ".data\n.long S"]
ELF_ONLY = [".hidden _f", ".size _f, 4", ".type _f, %function"]
SECTIONS = [".const", ".const_data", ".section __DATA,__const", ".section __TEXT,__table"]
APPLE = [*(f"{section}\n.quad S" for section in SECTIONS), ".section .rodata", ".weak _f", *ELF_ONLY]
MATRIX = {
    "x86_64-apple-macos12": [
        *(*X86, *APPLE, "movq S@GOTPCREL(%rip), %rax", "movq S@GOTTPOFF(%rip), %rax"),
        *("call _g", "call _g@PLT", ".private_extern _f"),
    ],
    "arm64-apple-macos12": [
        *(*ARM, *APPLE, "adr x0, S", "adrp x0, S", "add x0, x0, :lo12:S", "nop ; adrp x0, S"),
        "nop %% adrp x0, S",
        "adrp x0, S@PAGE\nadd x0, x0, S@PAGEOFF",
        "adrp x0, S@GOTPAGE\nldr x0, [x0, S@GOTPAGEOFF]",
        *("bl _g", "b.eq _g", "cbz x0, Lon\nLon:", "adr x0, 1f\n1:"),
    ],
    "x86_64-w64-mingw32": [
        *(*X86, *ELF_ONLY, "movq S@GOTPCREL(%rip), %rax", "call _g", "call _g@PLT", ".rva S", ".previous"),
        *(
            '.section .rdata,"dr"\n.quad S',
            '.section .rdata,"dr"\n.long S',
            ".def _f; .scl 2; .type 32; .endef",
        ),
    ],
    "aarch64-w64-mingw32": [*ARM, *ELF_ONLY, "adrp x0, S\nadd x0, x0, :lo12:S", "adr x0, S", "bl _g"],
}
UNIT = ".text\n.p2align 3\n.globl _f\n_f:\n{}\n.data\n.p2align 3\n_own: .quad 0\n.globl _all\n_all: .quad 0\n"
OTHER = ".text\n.p2align 3\n.globl _g\n_g: ret\n"


def apple_refuses(data):
    """Whether an object has an UNSIGNED relocation that is in `__TEXT`, or is not 8 bytes long."""
    (count,) = struct.unpack_from("<I", data, 32 + 64)
    for section in range(32 + 72, 32 + 72 + 80 * count, 80):
        start, entries = struct.unpack_from("<II", data, section + 56)
        for _, info in struct.iter_unpack("<II", data[start : start + 8 * entries]):
            if info >> 28 == 0 and (data.startswith(b"__TEXT", section + 16) or info >> 25 & 3 != 3):
                return True
    return False


def has_arm64_addr32(data):
    (count,) = struct.unpack_from("<H", data, 2)
    tables = (struct.unpack_from("<I4xH", data, 20 + 40 * number + 24) for number in range(count))
    return any(data[start + 10 * entry + 8] == 1 for start, entries in tables for entry in range(entries))


def assemble(triple, source):
    is_gas = triple == "x86_64-w64-mingw32"
    tool = [need(f"{triple}-as")] if is_gas else [need("clang-19"), f"--target={triple}", "-c"]
    output = source.with_suffix(".o")
    return None if run(*tool, source, "-o", output, check=False).returncode else output


def is_refused(triple, source, other):
    if (unit := assemble(triple, source)) is None:
        return True
    machine, data = triple.partition("-")[0], unit.read_bytes()
    if "apple" in triple:
        link = [need("ld64.lld-19"), "-arch", machine, "-platform_version", "macos", "12", "12", "-dylib"]
        is_documented = apple_refuses(data)
    elif machine == "aarch64":
        link = [need("ld.lld-19"), "-m", "arm64pe", "--shared", "-e", "_f"]
        is_documented = has_arm64_addr32(data)
    else:
        # It takes `x@GOTPCREL` for a stdcall name of `x`, so the code gets the value for the address.
        link, is_documented = [need(f"{triple}-ld"), "-shared"], b"@GOTPCREL" in data
    return is_documented or run(*link, unit, other, "-o", f"{unit}.out", check=False).returncode != 0


@pytest.mark.parametrize("triple", MATRIX)
def test_piclint_agrees_with_the_toolchain(piclint, write, triple):
    texts = dict.fromkeys(
        re.sub(r"\bS\b", name, each) for each in MATRIX[triple] for name in ("_own", "_all")
    )
    sources = {text: write(f"case{number}.s", UNIT.format(text)) for number, text in enumerate(texts)}
    other = assemble(triple, write("other.s", OTHER))
    with ThreadPoolExecutor(2) as pool:
        refused = dict(
            zip(texts, pool.map(lambda s: is_refused(triple, s, other), sources.values()), strict=True)
        )
    report = piclint("check", "--format", "json", "-j1", "--target", triple).json
    errors = {finding["path"] for finding in report["findings"] if finding["severity"] == "error"}
    assert report["unchecked"] == []
    assert {text: source.name in errors for text, source in sources.items()} == refused
    assert set(refused.values()) == {True, False}
