"""`out-of-reach` in source, held to GNU ld with the target more than 4 GiB away."""

import pytest

from support.tools import compiler, run

# In the medium model the compiler puts both arrays in .lbss, with `big` beyond `filler`.
PROGRAM = """
char filler[1L << 32], big[1 << 20], few[64];
int small;
{far} int remote;
{far_code} int routine(void) {{ return 0; }}
int main(void) {{
    long x = 0;
    __asm__ volatile({statement});
    return 0;
}}
"""
FAR = {"far": '__attribute__((section(".far")))', "far_code": '__attribute__((section(".far_code")))'}
SCRIPT = (
    "SECTIONS { .far 0x320000000 : { *(.far) } .far_code 0x330000000 : { *(.far_code) } } INSERT AFTER .bss;"
)
CALL = "leaq -128(%%rsp), %%rsp; call {}; leaq 128(%%rsp), %%rsp"
GOT = "1: leaq 1b(%%rip), %%rcx; movabsq $_GLOBAL_OFFSET_TABLE_-1b, %%rax; addq %%rax, %%rcx"
CASES = [
    ("medium", "pie", '"movb big(%%rip), %b0" : "=r"(x)', False),
    ("medium", "pie", '"leaq big+8(%%rip), %0" : "=r"(x)', False),
    ("medium", "pie", '"movq big@GOTPCREL(%%rip), %0" : "=r"(x)', True),
    ("medium", "exe", '"movb big(%0), %b0" : "+r"(x)', False),
    ("medium", "exe", '"movl $big, %k0" : "=r"(x)', False),
    ("medium", "exe", '"movabsq $big, %0" : "=r"(x)', True),
    ("medium", "pie", '"movb %1, %b0" : "=r"(x) : "m"(big[0])', True),
    ("medium", "pie", '"movl small(%%rip), %k0; movb few(%%rip), %b0" : "=r"(x)', True),
    ("medium", "pie", f'"{CALL.format("routine")}" : "=a"(x)', True),
    ("medium", "shared", '"movq big@GOTPCREL(%%rip), %0" : "=r"(x)', True),
    ("large", "pie", '"movl remote(%%rip), %k0" : "=r"(x)', False),
    ("large", "pie", '"movq remote@GOTPCREL(%%rip), %0" : "=r"(x)', False),
    ("large", "pie", f'"{CALL.format("routine")}" : "=a"(x)', False),
    ("large", "pie", '".pushsection .rodata; .long remote-.; .popsection" :', False),
    ("large", "exe", '"movl remote, %k0" : "=r"(x)', False),
    ("large", "pie", '".pushsection .rodata; .quad remote-.; .popsection" :', True),
    ("large", "pie", '"jmp 1f; 1: leaq 1b(%%rip), %0" : "=r"(x)', True),
    ("large", "pie", '"movl %1, %k0" : "=r"(x) : "m"(remote)', True),
    ("large", "pie", f'"{CALL.format("*%1")}" : "=a"(x) : "r"(routine)', True),
    ("large", "pie", f'"{GOT}; movabsq $remote@GOTOFF, %0; movl (%%rcx,%0), %k0" : "=&a"(x) :: "rcx"', True),
    ("large", "pie", f'"{GOT}; movabsq $remote@GOT, %0; movq (%%rcx,%0), %0" : "=&a"(x) :: "rcx"', True),
]
LINKS = {"pie": ["-fPIE", "-pie"], "exe": ["-fno-pic", "-no-pie"], "shared": ["-fPIC", "-shared"]}


@pytest.mark.parametrize(("model", "link", "statement", "links"), CASES)
def test_it_is_reported_if_the_link_fails(findings, write, tmp_path, model, link, statement, links):
    places = FAR if model == "large" else dict.fromkeys(FAR, "")
    source = PROGRAM.format(statement=statement, **places)
    if model == "large":
        source = source.replace("filler[1L << 32], ", "")
    found = findings("out-of-reach", source, f"--target x86-64 --link {link} --code-model {model}")
    flags = [f"-mcmodel={model}", *LINKS[link], "-fno-toplevel-reorder", "-fno-asynchronous-unwind-tables"]
    flags += ["-T", write("far.ld", SCRIPT)] if model == "large" else []
    built = run(*compiler("gcc", "x86-64"), *flags, "a.c", "-o", "a", cwd=tmp_path, check=False)
    assert (built.returncode == 0) == links, built.stderr
    assert links or "truncated" in built.stderr or "failed to convert" in built.stderr
    assert [finding["severity"] for finding in found] == ([] if links else ["warning"])


def test_the_small_model_promises_enough(findings):
    source = 'char big[1 << 20]; __asm__("movb big(%rip), %al");'
    assert findings("out-of-reach", source, "--target x86-64 --link pie") == []


@pytest.mark.parametrize(("threshold", "fires"), [(63, True), (64, False)])
def test_the_model_and_its_threshold_come_from_the_database(findings, database, threshold, fires):
    database(f"-fPIE -mcmodel=medium -mlarge-data-threshold={threshold}")
    source = 'int few[4][4]; __asm__("movb few(%rip), %al");'
    assert bool(findings("out-of-reach", source, "-p .")) == fires


def test_an_array_of_unknown_size_may_be_large(findings):
    [finding] = findings(
        "out-of-reach", 'extern char rest[]; __asm__("movb rest(%rip), %al");', "--code-model medium"
    )
    assert "larger than 65,536 bytes" in finding["message"]
