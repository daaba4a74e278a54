"""Pairs of instructions that name the GOT, and yet do not give the variable."""

import json

import pytest

from support.tools import compiler, emulator, run

MAIN = "long get(void); int main(void) { return get(); }"


@pytest.mark.parametrize(
    ("target", "assembly", "right"),
    [
        ("aarch64", "adrp %0, :got:S; ldr %0, [%0, :got_lo12:S]; ldr %0, [%0, 8]", True),
        ("aarch64", "adrp %0, :got:S+8; ldr %0, [%0, :got_lo12:S+8]; ldr %0, [%0]", False),
        ("aarch64", "adrp %0, :got:S; add %0, %0, :lo12:S; ldr %0, [%0, 8]", False),
        ("aarch64", "adrp %0, :got:S; ldr %w0, [%0, :got_lo12:S]", False),
        ("riscv64", "1: auipc %0, %%got_pcrel_hi(S); ld %0, %%pcrel_lo(1b)(%0); ld %0, 8(%0)", True),
        ("riscv64", "1: auipc %0, %%got_pcrel_hi(S); lw %0, %%pcrel_lo(1b)(%0)", False),
        ("riscv64", "la %0, S+8; ld %0, 0(%0)", False),
    ],
)
def test_a_pair_is_reported_if_it_goes_wrong(piclint, write, tmp_path, target, assembly, right):
    # The padding keeps the variable out of the GOT's page.
    variable = 'long padding[2000] = {1}; long S[2] __attribute__((section(".data.S"))) = {41, 42};'
    write(
        "a.c", f'{variable} long get(void) {{ long v; __asm__({json.dumps(assembly)} : "=r"(v)); return v; }}'
    )
    findings = piclint("check", "--format", "json", "--target", target, "a.c").json["findings"]
    assert {finding["rule"] for finding in findings} == (set() if right else {"got-misuse"})
    gcc = compiler("gcc", target)
    works = not run(*gcc, "-fPIC", "-shared", "a.c", "-o", "lib.so", cwd=tmp_path, check=False).returncode
    if works:
        run(*gcc, write("main.c", MAIN), "./lib.so", "-o", "main", cwd=tmp_path)
        works = run(*emulator(target), "./main", cwd=tmp_path, check=False).returncode == 42
    assert works == right
