"""The generated pages are fresh, and the examples in them are true."""

import runpy
from inspect import cleandoc
from pathlib import Path

import pytest

from piclint.rules import RULES
from support.tools import compiler, need, run

DOCS = Path(__file__).parents[2] / "docs"
PIC_FLAGS = {"shared": ["-fPIC"], "pie": ["-fPIE"], "exe": ["-fno-pic"]}
LINK_FLAGS = {"shared": ["-shared"], "pie": ["-pie"], "exe": ["-no-pie"]}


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

    def judge(rule, text):
        example = rule.example
        write("a.c", cleandoc(text) + "\n")
        if rule.name == "text-relocation":
            build(example, tmp_path)
            words = ["elf", "a.out"]
        else:
            words = ["check", "--target", example.target, "--link", example.link, *example.options]
            words += ["--extend-select", rule.name]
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


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_faulty_example_breaks_its_rule(rules_broken, rule):
    assert rule.name in rules_broken(rule, rule.example.faulty)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_correct_example_is_silent_and_builds(rules_broken, tmp_path, rule):
    assert rules_broken(rule, rule.example.correct) == set()
    build(rule.example, tmp_path, "-Wl,-z,text")
