"""Whatever a template holds, the analysis ends and does not fail."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

MNEMONICS = """
    mov movl movq movb movd xchg add subl lea push pop pushf popa leave call jmp jnz loop ret and or xor
    rol not neg inc cmovz mul cpuid int movsb stosl movzbl shld fnstsw pxor cmpxchg
"""
ARGUMENTS = """
    %%eax %%ah %%bx %%ebx %%esp %%rsp %%rbp %%xmm1 %0 %b0 %1 %2 %a1 %c3 %3 %4 %l5 $1 $-16 (%%esp) -8(%%rsp)
    (%0,%1) 4+%2 1b 1f . *%1 global global@GOT(%%ebx) helper@PLT
    $_GLOBAL_OFFSET_TABLE_ $_GLOBAL_OFFSET_TABLE_-1b
"""
instructions = st.builds(
    lambda mnemonic, arguments: f"{mnemonic} {', '.join(arguments)}",
    st.sampled_from(MNEMONICS.split()),
    st.lists(st.sampled_from(ARGUMENTS.split()), max_size=2),
)
lines = instructions | st.sampled_from(
    ["1:", "named:", ".byte 1", "jnz 1b", "jz 1f", ".data", ".text", "rep"]
)
constraints = st.sampled_from(["r", "m", "g", "a", "A", "q", "x", "0", "9", "i", "rm,0", "t", "[none]", ""])


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(lines, max_size=12), st.tuples(*[constraints] * 4), st.sampled_from(["i386", "x86-64"]))
def test_no_template_breaks_the_analysis(piclint, write, template, letters, target):
    text = "; ".join(template)
    operands = '"={}"(x) : "{}"(y), "{}"(*p), "{}"(3), "r"(x)'.format(*letters)
    basic = text.replace("%%", "%")
    write(
        "a.c",
        f'int f(int x, int y, int *p) {{ asm goto("{text}" : {operands} :: out); out: ; }} asm("{basic}");',
    )
    report = piclint("check", "--format", "json", "--target", target).json
    assert not [entry for entry in report["unchecked"] if "piclint failed" in entry["reason"]]


def test_the_rounds_of_a_hash_do_not_nest_without_end(verdict):
    rounds = "addl %%ecx, %%edx; roll $7, %%edx; xorl %%edx, %%ecx; notl %%ecx; movl (%%ecx), %%ecx"
    statement = f'"1: .rept 1000; {rounds}; .endr; jnz 1b" ::: "ecx"'
    assert "changes `%edx`" in verdict("undeclared-clobber", "i386", statement)
