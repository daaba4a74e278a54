"""`piclint elf` on objects that gcc and clang compiled for each code model."""

import pytest

from support.tools import need, run

USES_DATA = """
char big[100000]; static int counter; extern int outside; int called(int);
int f(int n) { return called(big[n] + ++counter + outside) + 1; }
"""
LEAF = "int f(int n) { return n + 1; }\n"
THREAD_LOCAL = "extern __thread int t; int called(int);\nint f(void) { return called(t) + 1; }\n"


@pytest.fixture
def elf(piclint):
    def invoke(*words):
        outcome = piclint("elf", *words, "--link=exe", "--show-code-model", "--format=json")
        assert outcome.status == 0
        return outcome.json

    return invoke


@pytest.fixture
def build(gcc, write):
    def compile_object(source, flags, driver="gcc", name="a"):
        write(f"{name}.c", source)
        gcc(flags, f"-O1 -c {name}.c", driver=driver)
        return f"{name}.o"

    return compile_object


@pytest.mark.parametrize("driver", ["gcc", "clang"])
@pytest.mark.parametrize("pic", ["-fPIC", "-fPIE", "-fno-pic"])
@pytest.mark.parametrize("model", ["small", "medium", "large"])
def test_each_model_is_recognised_and_holds_back_only_larger_ones(build, elf, driver, pic, model):
    name = build(USES_DATA, f"{pic} -mcmodel={model}", driver)
    assert [entry["code_model"] for entry in elf(name)["objects"]] == [model]
    assert elf(name, f"--code-model={model}")["findings"] == []
    assert elf(name, "--code-model=small")["findings"] == []
    if model != "large":
        (finding,) = elf(name, "--code-model=large")["findings"]
        assert (finding["rule"], finding["severity"], finding["section"]) == (
            "out-of-reach",
            "warning",
            ".text",
        )
    if model == "small":
        assert [finding["symbol"] for finding in elf(name, "--code-model=medium")["findings"]] == ["big"]


@pytest.mark.parametrize("model", ["small", "medium", "large"])
def test_a_leaf_function_is_unknown_and_holds_nothing_back(build, elf, model):
    report = elf(build(LEAF, f"-fno-pic -mcmodel={model}"), "--code-model=large")
    assert (report["objects"][0]["code_model"], report["findings"]) == ("unknown", [])


@pytest.mark.parametrize("driver", ["gcc", "clang"])
@pytest.mark.parametrize("pic", ["-fPIC", "-fno-pic"])
def test_thread_local_access_is_not_held_against_the_large_model(build, elf, driver, pic):
    report = elf(build(THREAD_LOCAL, f"{pic} -mcmodel=large", driver), "--code-model=large")
    assert (report["objects"][0]["code_model"], report["findings"]) == ("large", [])


@pytest.mark.parametrize(("model", "symbols"), [("small", ["big"]), ("medium", [])])
def test_common_symbols(build, elf, model, symbols):
    report = elf(build("char big[100000];", f"-fcommon -mcmodel={model}"), "--code-model=medium")
    assert [finding["symbol"] for finding in report["findings"]] == symbols


@pytest.mark.parametrize("model", ["medium", "large"])
def test_inline_assembly_that_assumes_the_small_model(build, elf, model):
    source = 'char big[100000];\nvoid f(void) { asm("incb big(%rip)"); }\n'
    (finding,) = elf(build(source, f"-fno-pic -mcmodel={model}"), f"--code-model={model}")["findings"]
    assert (finding["symbol"], finding["function"], finding["relocation"]) == ("big", "f", "R_X86_64_PC32")


def test_members_of_an_archive(build, elf, piclint):
    members = [build(USES_DATA, f"-fPIC -mcmodel={model}", name=model) for model in ("small", "large")]
    run(need("x86_64-linux-gnu-ar"), "rc", "lib.a", *members)
    report = elf("lib.a", "--code-model=large")
    assert [(entry["member"], entry["code_model"]) for entry in report["objects"]] == [
        ("small.o", "small"),
        ("large.o", "large"),
    ]
    assert [finding["member"] for finding in report["findings"]] == ["small.o"]
    assert "lib.a(small.o): small code model" in piclint("elf", "lib.a", "--show-code-model").out
