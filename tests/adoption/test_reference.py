"""The generated pages are fresh, and the examples in them are true."""

import re
import runpy
from pathlib import Path
from typing import NamedTuple

import pytest

from support.tools import compiler, need, run

DOCS = Path(__file__).parents[2] / "docs"
PIC_FLAGS = {"shared": ["-fPIC"], "pie": ["-fPIE"], "exe": ["-fno-pic"]}
LINK_FLAGS = {"shared": ["-shared"], "pie": ["-pie"], "exe": ["-no-pie"]}
LINKS = {"a shared library": "shared", "a PIE": "pie", "a fixed-address program": "exe"}
EXAMPLE = re.compile(
    r"Faulty, in (.+?) on (\S+?)(?: \(`(.+?)`\))?:\s+```c\n(.+?)```\s+Correct:\s+```c\n(.+?)```", re.DOTALL
)


class Example(NamedTuple):
    rule: str
    link: str
    target: str
    options: list[str]
    faulty: str
    correct: str


def examples():
    for section in (DOCS / "rules.md").read_text(encoding="utf-8").split("\n## ")[1:]:
        product, target, options, *texts = EXAMPLE.search(section).groups("")
        yield Example(section.split()[0], LINKS[product], target, options.split(), *texts)


each_example = pytest.mark.parametrize("example", list(examples()), ids=lambda example: example.rule)


@pytest.mark.parametrize("name", ["rules.md", "piclint.1"])
def test_the_page_is_fresh(name):
    made = runpy.run_path(str(DOCS / "generate.py"))["pages"]()[name]
    assert (DOCS / name).read_text(encoding="utf-8") == made, "run `python docs/generate.py`"


def test_the_man_page_renders_without_warnings():
    result = run(need("groff"), "-man", "-ww", "-Tascii", "-P-cbou", DOCS / "piclint.1")
    assert result.stderr == ""
    assert "--write-baseline FILE" in result.stdout and "piclint why [OPTION...] [LOG]" in result.stdout


@pytest.fixture
def rules_broken(piclint, write, tmp_path):
    """What piclint reports of an example: from its source, or for a rule of `elf`, once it is linked."""

    def judge(example, text):
        write("a.c", text)
        if example.rule == "text-relocation":
            build(example, tmp_path)
            words = ["elf", "a.out"]
        else:
            words = ["check", "--target", example.target, "--link", example.link, *example.options]
            words += ["--extend-select", example.rule]
        report = piclint(*words, "--format", "json").json
        assert not report["unchecked"] and not report["errors"]
        return {finding["rule"] for finding in report["findings"]}

    return judge


def build(example, folder, *flags):
    options = dict(zip(example.options, example.options[1:], strict=False))
    model = [f"-mcmodel={options['--code-model']}"] if "--code-model" in options else []
    (folder / "main.c").write_text("__attribute__((weak)) int main(void) { return 0; }")
    words = [*PIC_FLAGS[example.link], *LINK_FLAGS[example.link], *model, *flags]
    run(*compiler("gcc", example.target), "-O2", *words, "a.c", "main.c", cwd=folder)


@each_example
def test_the_faulty_example_breaks_its_rule(rules_broken, example):
    assert example.rule in rules_broken(example, example.faulty)


@each_example
def test_the_correct_example_is_silent_and_builds(rules_broken, tmp_path, example):
    assert rules_broken(example, example.correct) == set()
    build(example, tmp_path, "-Wl,-z,text")
