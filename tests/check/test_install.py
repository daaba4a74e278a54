"""Installed outside the checkout, piclint has its grammars and data, and checks a file."""

import sys
from pathlib import Path

import pytest

from support.tools import need, run

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_command_checks_a_file(tmp_path, write, source):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    pip = tmp_path / "venv/bin/pip"
    if source == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT)
        (package,) = tmp_path.glob("piclint-*.whl")
    else:
        need("git")
        if not (CHECKOUT / ".git").exists():
            pytest.skip("this copy is no git checkout")
        package = f"git+{CHECKOUT.as_uri()}"
    run(pip, "install", "--no-compile", package)
    write("work/a.c", 'int gain;\nvoid f(void) { asm("incl gain" ::: "memory"); }\n')
    result = run(
        tmp_path / "venv/bin/piclint", "check", "--format", "concise", cwd=tmp_path / "work", check=False
    )
    assert result.returncode == 1
    assert result.stdout.startswith("a.c:2:26: error: `gain` is addressed absolutely")
