"""What the tests of the server and of real editors have in common."""

from pathlib import Path

from support.tools import compiler, run

EXTENSION = Path(__file__).parents[2] / "vscode-extension"
FAULTY = """\
static const int gain __attribute__((used)) = 3;
int scale(int x) {
    __asm__("imull gain, %0" : "+r"(x) :: "cc");
    return x;
}
"""
FAULT = ("absolute-address", "gain")


def links_without_text_relocations(source):
    """It must build without `-z text`, so that no other error is taken for a text relocation."""
    command = [*compiler("gcc", "i386"), "-O2", "-mmmx", "-fPIC", "-shared", source, "-o", f"{source}.so"]
    run(*command)
    return run(*command, "-Wl,-z,text", check=False).returncode == 0
