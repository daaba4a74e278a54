"""What the other statements and files of a C program must show before a statement gains an operand."""

import pytest

ADD = 'asm volatile("addl g, %0" : "+r"(x));'
LOAD = 'asm volatile("ldr %0, =g" : "=r"(x));'

# The target, a function's body, and what `?` is where `g` becomes an operand and where it does not.
# fmt: off
BODIES = {
    "a register that another changes": ("i386",
        ADD + 'x++; asm volatile("xorl %%ecx, %%ecx" ::: ?);', '"ecx"', '"cc"'),
    "one that it may put back": ("i386",
        ADD + 'x++; asm volatile("pushl %ecx; xorl %ecx, %ecx; ?");', "popl %ecx", "addl $4, %esp"),
    "bytes that declare nothing": ("i386", ADD + 'x++; asm volatile(".byte ?");', "0xf3, 0x90", "0x31, 0xc9"),
    "a register that it updates": ("i386", 'asm volatile("? g, %%eax" ::: "eax");', "movl", "xorl"),
    "flags that it finds": ("i386", 'asm volatile("? g, %0" : "+r"(x));', "addl", "adcl"),
    "flags that another finds": ("i386", ADD + 'x++; asm volatile("? $1, %0" : "+r"(x));', "addl", "adcl"),
    "a clobber that it reads": ("arm",
        'asm volatile("ldr r1, =g; add %0, r1, ?" : "=r"(x) :: "r1", "r3");', "r1", "r3"),
    "a clobber that another reads": ("aarch64",
        LOAD + 'asm volatile("mov %0, ?" : "=r"(x) :: "x0");', "#1", "x0"),
}
# fmt: on


def offers_operand(findings, source, target):
    (finding,) = (each for each in findings(source, f"--target {target}") if each["symbol"] == "g")
    return any(fix["safe"] and "operand" in fix["title"] for fix in finding["fixes"])


@pytest.mark.parametrize("is_passed", [True, False])
@pytest.mark.parametrize("case", BODIES)
def test_operand(findings, case, is_passed):
    target, body, passed, kept = BODIES[case]
    body = body.replace("?", passed if is_passed else kept)
    source = f"int g;\nlong f(long x) {{ {body} return x; }}\n"
    assert offers_operand(findings, source, target) is is_passed


@pytest.mark.parametrize(("call", "is_passed"), [("", True), ("spoil();", False)])
def test_a_callee_may_be_inlined(findings, call, is_passed):
    callee = 'static inline void spoil(void) { asm("xorl %ecx, %ecx"); }'
    source = f"int g;\n{callee}\nint f(int x) {{ {call} {ADD} return x; }}\n"
    assert offers_operand(findings, source, "i386") is is_passed


@pytest.mark.parametrize(("last", "keeps_flags"), [("movb $1, %0", False), ("setc %0", True)])
def test_flags_pass_through_a_fetch_of_the_got(fixed, last, keeps_flags):
    body = f'asm("stc");\nasm("movl g, %eax");\nasm volatile("{last}" : "=q"(c));'
    text = fixed(f"extern int g;\nchar f(void) {{\nchar c;\n{body}\nreturn c;\n}}\n")
    assert ("leal _GLOBAL" in text) is keeps_flags


@pytest.mark.parametrize(
    ("other", "is_defined"),
    [
        ("int SIZE = 1;", True),
        ('#ifdef __cplusplus\nextern "C" {\n#endif\nint SIZE;\n#ifdef __cplusplus\n}\n#endif', True),
        ("int h(void) { int SIZE = 1; return SIZE; }", False),
        ("static int SIZE = 1;", False),
        ("void h(int SIZE) {}", False),
    ],
)
def test_only_a_global_shows_that_a_name_is_an_address(findings, other, is_defined):
    user = 'extern int SIZE;\nint f(void) { int x; asm("movl $SIZE, %0" : "=r"(x)); return x; }'
    (finding,) = findings(f"//- a.c\n{user}\n//- b.c\n{other}\n")
    assert any(fix["safe"] and "operand" in fix["title"] for fix in finding["fixes"]) is is_defined
