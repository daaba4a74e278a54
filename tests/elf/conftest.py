import pytest

from support.tools import TRIPLETS, compiler, need, run

# The asm statement is on line 5. `gain` is not first in its section, so naming it takes the addend.
SCALE = """\
static int before __attribute__((used)) = 2;
static int gain __attribute__((used)) = 1;
static int after __attribute__((used)) = 3;
void scale(void) {
    __asm__ volatile("%s");
}
"""
ABSOLUTE = {
    "i386": "incl gain",
    "x86-64": "movabsq $gain, %rax",
    "aarch64": r"b 1f\n.quad gain\n1:",
    "arm": r"b 1f\n.p2align 2\n.word gain\n1:",
    "riscv64": r"j 1f\n.quad gain\n1:",
}
CLEAN = "int counter;\nint next(void) { return counter++; }\n"


class Workshop:
    """Builds the files under test, in the test's folder."""

    def __init__(self, folder, write):
        self.folder = folder
        self.write = write

    def run(self, tool, *words, **options):
        return run(need(tool), *words, cwd=self.folder, **options)

    def compile(self, name, source, *flags, target="i386", cc="gcc"):
        self.write(name, source)
        output = name.rpartition(".")[0] + ".o"
        run(*compiler(cc, target), "-O2", "-fPIC", *flags, "-c", name, "-o", output, cwd=self.folder)
        return output

    def faulty(self, *flags, target="i386", cc="gcc", name="scale.c"):
        return self.compile(name, SCALE % ABSOLUTE[target], *flags, target=target, cc=cc)

    def clean(self, *flags, **options):
        return self.compile("clean.c", CLEAN, *flags, **options)

    def link(self, output, *words, target="i386", lld=False):
        (self.folder / output).parent.mkdir(parents=True, exist_ok=True)
        kind = [] if "-pie" in words else ["-shared"]
        self.run("ld.lld-19" if lld else f"{TRIPLETS[target]}-ld", *kind, "--build-id", *words, "-o", output)
        return output

    def library(self, output="libscale.so.1", *words):
        """An i386 library with one text relocation."""
        return self.link(output, self.faulty("-g"), "-soname", "libscale.so.1", *words)

    def objcopy(self, *words):
        self.run(f"{TRIPLETS['i386']}-objcopy", *words)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def deb(self, root, *flags, name="libscale1", suffix=".deb"):
        control = (
            f"Package: {name}\nVersion: 1\nArchitecture: i386\nMaintainer: Nobody <nobody@example.org>\n"
        )
        self.write(f"{root}/DEBIAN/control", control + "Description: test\n test\n")
        self.run("dpkg-deb", "--root-owner-group", *flags, "--build", root, f"{name}_1_i386{suffix}")
        return f"{name}_1_i386{suffix}"


@pytest.fixture
def shop(tmp_path, write):
    return Workshop(tmp_path, write)


@pytest.fixture
def elf(piclint):
    """Runs `piclint elf --format json`, and returns the document with the exit status added."""

    def invoke(*words):
        outcome = piclint("elf", "--format", "json", *words)
        return outcome.json | {"status": outcome.status}

    return invoke


@pytest.fixture
def found(elf):
    """The chosen keys of each finding, from a run that read everything."""

    def invoke(keys, *words):
        report = elf(*words)
        assert (report["errors"], report["unchecked"]) == ([], [])
        return [tuple(finding[key] for key in keys.split()) for finding in report["findings"]]

    return invoke
