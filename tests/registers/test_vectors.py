"""`undeclared-vector-clobber`, which runs only when it is selected."""

import pytest

from support.tools import compiler, run

RULE = "undeclared-vector-clobber"
SELECT = f"--extend-select {RULE}"
PROGRAM = """
__attribute__((noipa)) double keep(double x) {{ __asm__ volatile("pxor %%xmm0, %%xmm0" ::: "{}"); return x; }}
int main(void) {{ return keep(42) != 42; }}
"""


def test_vector_registers_count_only_when_asked_for(verdict):
    statement = '"pxor %%mm1, %%mm1; vpxor %%ymm2, %%ymm2, %%ymm2; movaps %%xmm4, %%xmm3" ::: "xmm3"'
    assert verdict(RULE, "x86-64", statement) == ""
    assert "changes `%mm1` and `%xmm2` without" in verdict(RULE, "x86-64", statement, SELECT)
    saved = '"movups %%xmm6, (%0); pxor %%xmm6, %%xmm6; movups (%0), %%xmm6" :: "r"(p) : "memory"'
    assert verdict(RULE, "x86-64", saved, SELECT) == ""


@pytest.mark.parametrize(("clobber", "faulty"), [("cc", True), ("xmm0", False)])
def test_the_fault_is_real_and_its_twin_works(findings, tmp_path, clobber, faulty):
    assert bool(findings(RULE, PROGRAM.format(clobber), f"--target x86-64 {SELECT}")) == faulty
    run(*compiler("gcc", "x86-64"), "-O2", "a.c", "-o", "a", cwd=tmp_path)
    assert run(tmp_path / "a", check=False).returncode == faulty
