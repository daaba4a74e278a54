"""Each rewrite is built into a shared library, with no text relocation, and run under qemu."""

import re

import pytest

from support.tools import compiler, emulator, run

DECLARATIONS = """
static long own[2] __attribute__((used)) = {41, 42};
long open[2];
"""
# The program's copy overrides the library's, so only a reference through the GOT finds 42.
MAIN = "long open[2] = {41, 42}; long get(void); int main(void) { return get(); }"
# Each leaves 42 in the register {0}, and may use {1}.
FAULTY = {
    "aarch64": [
        "ldr {1}, =own+8; ldr {0}, [{1}]",
        "ldr {1}, =open+8; ldr {0}, [{1}]",
        "adrp {1}, open; add {1}, {1}, :lo12:open; ldr {0}, [{1}, 8]",
        "adrp {1}, open; add {0}, {1}, :lo12:open; ldr {0}, [{0}, 8]",
        "adrp {1}, open; ldr {0}, [{1}, :lo12:open]; add {0}, {0}, 1; str {0}, [{1}, :lo12:open]",
        "adr {1}, open; ldr {0}, [{1}, 8]",
        "movz {1}, :abs_g1:own; movk {1}, :abs_g0_nc:own; ldr {0}, [{1}, 8]",
    ],
    "arm": [
        "ldr {1}, =own+4; ldr {0}, [{1}]",
        "movs {1}, #0; it eq; ldreq {1}, =open; ldr {0}, [{1}, #4]",
        "movw {1}, #:lower16:open; movt {1}, #:upper16:open; ldr {0}, [{1}, #4]",
    ],
    "riscv64": [
        "lui {1}, %hi(own+8); ld {0}, %lo(own+8)({1})",
        "lui {1}, %hi(open); addi {1}, {1}, %lo(open); ld {0}, 8({1})",
        "lla {1}, open+8; ld {0}, 0({1})",
        "ld {0}, open+8",
        "li {0}, 42; sd {0}, open, {1}; ld {0}, open",
    ],
}
CALL = "addi sp, sp, -16; sd ra, 0(sp); jal answer; ld ra, 0(sp); addi sp, sp, 16"
CASES = "5: mov {0}, #1; RETURN; 6: mov {0}, #42; RETURN"
ARM_DATA = [
    f"mov r2, #1; adr {{1}}, 7f; ldr pc, [{{1}}, r2, lsl #2]; {CASES}; 7: .word 5b, 6b",
    f"mov r2, #1; adr {{1}}, 7f; add {{1}}, {{1}}, r2, lsl #2; ldr pc, [{{1}}]; {CASES}; 7: .word 5b, 6b",
    f"mov r2, #1; cmp r2, #1; ldrls pc, [pc, r2, lsl #2]; b 5f; .word 5f; .word 6f; {CASES}",
    "ldr {1}, .Lpool; ldr {0}, [{1}, #4]; RETURN; .Lpool: .word own",
    "ldr {1}, .Lpool; ldr {0}, [{1}, #4]; RETURN; .Lpool: .word open",
    "THUMB ldr {1}, =open; ldr {0}, [{1}, #4]",
]
AARCH64_DATA = [
    f"mov x2, 1; adr {{1}}, 7f; ldr {{1}}, [{{1}}, x2, lsl #3]; br {{1}}; {CASES}; 7: .quad 5b, 6b",
    "ldr {1}, .Lpool; ldr {0}, [{1}, 8]; RETURN; .p2align 3; .Lpool: .quad open",
]
IN_FILES = {
    "aarch64": (("x0", "x1"), [*FAULTY["aarch64"], "ldr w0, open+8", *AARCH64_DATA]),
    "arm": (
        ("r0", "r1"),
        [FAULTY["arm"][0], FAULTY["arm"][2], "ldr {1}, =open+4; ldr {0}, [{1}]", *ARM_DATA],
    ),
    "riscv64": (("a0", "a1"), [*FAULTY["riscv64"], CALL]),
}


def fix_and_run(piclint, write, folder, target, *sources):
    options = ("check", "--target", target, "--link", "shared", sources[0])
    assert piclint(*options).status == 1
    piclint(*options, "--fix")
    report = piclint(*options, "--format", "json").json
    assert (report["findings"], report["unchecked"]) == ([], []), (folder / sources[0]).read_text()
    build_and_run(write, folder, target, *sources)


def build_and_run(write, folder, target, *sources):
    gcc = compiler("gcc", target)
    run(*gcc, "-w", "-O2", "-fPIC", "-shared", "-Wl,-z,text", *sources, "-o", "lib.so", cwd=folder)
    run(*gcc, "-w", write("main.c", MAIN), "./lib.so", "-o", "main", cwd=folder)
    assert run(*emulator(target), "./main", cwd=folder, check=False).returncode == 42


@pytest.mark.parametrize(("target", "assembly"), [(t, text) for t in FAULTY for text in FAULTY[t]])
def test_in_a_function_the_address_becomes_an_operand(piclint, write, tmp_path, target, assembly):
    template = assembly.replace("%", "%%").format("%0", "%1")
    body = f'long v, t; __asm__("{template}" : "=r"(v), "=r"(t) :: "cc"); return v;'
    source = write("a.c", DECLARATIONS + f"long get(void) {{ {body} }}\n")
    fix_and_run(piclint, write, tmp_path, target, "a.c")
    assert '"r"(' in source.read_text()


def assembly_file(target, code):
    mode = ".syntax unified\n.thumb\n" * code.startswith("THUMB")
    word, back = (".word", "bx lr") if target == "arm" else (".quad", "ret")
    data = f".data\n.p2align 3\nown: {word} 41, 42\n.globl open\nopen: {word} 0, 0\n.size open, .-open\n"
    answer = ".globl answer\nanswer: li a0, 42\nret\n" * ("answer" in code)
    body = code.removeprefix("THUMB").replace("RETURN", back).replace("; ", "\n")
    return f"{mode}.globl get\n.type get, %function\nget:\n{body}\n{back}\n{answer}{data}"


@pytest.mark.parametrize(("target", "assembly"), [(t, text) for t in IN_FILES for text in IN_FILES[t][1]])
def test_in_a_file_it_becomes_the_targets_sequence(piclint, write, tmp_path, target, assembly):
    write("a.S", assembly_file(target, assembly.format(*IN_FILES[target][0])))
    fix_and_run(piclint, write, tmp_path, target, "a.S")


@pytest.mark.parametrize("symbol", ["own", "open"])
@pytest.mark.parametrize(
    ("target", "faulty", "rest"),
    [
        ("aarch64", "ldr x3, =@+8", "ldr x4, [x3]; add x0, x0, x4"),
        ("arm", "ldr r3, =@+4", "ldr r2, [r3]; add r0, r0, r2"),
        ("riscv64", "lui a3, %hi(@+8)", "ld a4, 0(a3); add a0, a0, a4"),
    ],
)
def test_the_advice_works_as_it_is_written(piclint, write, tmp_path, target, faulty, rest, symbol):
    """The first argument's register holds a value meanwhile."""
    start = {"aarch64": "mov x0, 0", "arm": "mov r0, #0", "riscv64": "li a0, 0"}[target]
    write("a.S", assembly_file(target, f"{start}; {faulty.replace('@', symbol)}; {rest}"))
    advice = piclint("check", "--target", target, "--format", "json").json["findings"][0]["help"]
    code, *pool = re.findall(r"(?:with|given) `([^`]*)`", advice)
    register = faulty.split()[1]
    for offset in re.findall(r"then add (\d+)", advice):
        code += f"; add {register} {register} {'#' * (target == 'arm')}{offset}"
    write("a.S", assembly_file(target, "; ".join([start, code, rest, "RETURN", *pool])))
    build_and_run(write, tmp_path, target, "a.S")


@pytest.mark.parametrize(
    ("target", "assembly"),
    [
        ("aarch64", "adrp x1, open; 1: ldr x0, [x1, :lo12:open]"),
        ("aarch64", "adrp x1, open; mov x2, x1; ldr x0, [x1, :lo12:open]; ldr x3, [x2, :lo12:open]"),
        ("aarch64", "adrp x1, open; ldr x0, [x1, :lo12:open + 8]"),
        ("aarch64", "b .+8; ldr x1, =open; ret"),
        ("aarch64", "ldr d0, open"),
        ("arm", "adr r1, 7f; ldr r0, [r1]; ldr pc, [r1]; 7: .word get"),
        ("arm", "adr r1, 7f; ldr pc, [r1]; 5: ldr r0, [r1]; bx lr; 7: .word 5b"),
        ("arm", "adr r1, 7f; ldm r1, {r0, r2}; ldr r3, 8f; bx lr; 7: .word 0; 8: .word open"),
        ("riscv64", ".option nopic; la a0, open"),
        ("riscv64", "j open"),
    ],
)
def test_what_a_repair_could_break_is_left_alone(piclint, write, target, assembly):
    text = f".type get, %function\nget: {assembly}\n.data\n.globl open\nopen: .quad 0\n.size open, 8\n"
    source = write("a.S", text)
    assert piclint("check", "--target", target, "--link", "shared", "--fix", "a.S").status == 1
    assert source.read_text() == text
