import os
from pathlib import Path

import pytest

from support.tools import compiler, need, run

LINKERS = {"bfd": "ld.bfd", "gold": "ld.gold", "lld": "ld.lld-19", "mold": "mold"}


@pytest.fixture(scope="session")
def linker_folders(tmp_path_factory):
    """For each linker, a folder in which gcc finds it as `ld`."""
    folders = {}

    def folder(linker):
        if linker not in folders:
            path = need(LINKERS[linker])
            folders[linker] = tmp_path_factory.mktemp(linker)
            os.symlink(path, folders[linker] / "ld")
        return folders[linker]

    return folder


@pytest.fixture
def gcc(tmp_path, linker_folders):
    """Runs the compiler in the test's folder: `gcc("a.c -o a", linker="lld")`."""

    def invoke(*words, linker="bfd", driver="gcc", check=True):
        split = [part for word in words for part in str(word).split()]
        command = [*compiler(driver, "x86-64"), f"-B{linker_folders(linker)}", *split]
        return run(*command, cwd=tmp_path, check=check)

    return invoke


@pytest.fixture
def reach(piclint):
    """The JSON of `piclint reach`, with its exit status under "status"."""

    def invoke(*words):
        outcome = piclint("reach", *words, "--format", "json")
        return outcome.json | {"status": outcome.status}

    return invoke


@pytest.fixture
def array_program(write):
    """Writes a program whose array, of -DN bytes, lies between its code and one more variable."""
    write("big.c", "char big[N];\n")
    write("after.c", "int after;\n")
    write(
        "main.c",
        "extern char big[N];\nextern int after;\n"
        "int main(int count, char **words) { big[count] = 1; after = 2; return big[1] + after != 3; }\n",
    )
    return "main.c big.c after.c"


@pytest.fixture
def runs(tmp_path):
    """Whether a program that was built here runs and succeeds."""
    if os.uname().machine != "x86_64":
        pytest.skip("needs an x86-64 machine")
    return lambda name: run(Path(tmp_path, name), check=False).returncode == 0
