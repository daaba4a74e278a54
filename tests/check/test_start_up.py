"""What keeps a run short: slow modules wait until they are needed, and each shortcut changes no answer."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycparser.c_lexer import _keyword_map

from piclint.languages.c.declarators import SPECIFIERS, parse_declarator, simple_variable
from piclint.languages.c.fragments import parse_words
from piclint.model.source import SourceFile
from piclint.preprocessor.tokens import lex
from piclint.rewrites import catalogue

LIST_MODULES = """
import sys
from piclint.cli.main import main
main(sys.argv[1:])
print(*sys.modules)
"""
NEVER = {
    *("concurrent.futures", "difflib", "elftools", "importlib.resources", "json", "pathlib", "pathspec"),
    *("pycparser", "pygls", "subprocess", "tomllib", "tqdm", "wcwidth", "piclint.engine.cache"),
    *("piclint.languages.gas", "piclint.languages.pascal"),
}
REWRITES = {"piclint.rewrites.editing.draft"}


def imported(folder, *words):
    def modules(*arguments):
        done = subprocess.run([sys.executable, "-c", *arguments], cwd=folder, capture_output=True, text=True)
        return set(done.stdout.splitlines()[-1].split())

    return modules(LIST_MODULES, *words) - modules("import sys; print(*sys.modules)")


@pytest.mark.parametrize(
    ("text", "unwanted"),
    [
        ("int n;", NEVER | REWRITES | {"lark", "tempfile"}),
        ('int f(int n) { asm("incl %0" : "+r"(n)); return n; }', NEVER | REWRITES),
        ('long n; void f(void) { asm("incq n(%%rip)" ::: "memory"); }', NEVER),
    ],
    ids=["no asm", "clean", "faulty"],
)
def test_a_plain_check_imports_nothing_slow(write, tmp_path, text, unwanted):
    modules = imported(tmp_path, "check", "--no-cache", write("a.c", text))
    assert "piclint.languages.c.reader" in modules
    assert not modules & unwanted


def test_a_run_from_the_cache_reads_no_c_and_no_assembly(write, tmp_path):
    write("a.c", 'asm("incl n");')
    readers = {"lark", "piclint.languages.c.reader"}
    assert readers <= imported(tmp_path, "check")
    assert not (readers | REWRITES) & imported(tmp_path, "check")


def test_every_rewrite_in_the_catalogue_exists():
    entries = {name: each for name, each in vars(catalogue).items() if isinstance(each, catalogue.Deferred)}
    assert entries
    for name, entry in entries.items():
        assert name == entry.name and callable(entry.rewrite)


WORDS = st.sampled_from([*sorted(SPECIFIERS), "a", "b", "u8", "[]", "*"]) | st.sampled_from(
    list(_keyword_map)
)


@settings(max_examples=600)
@given(st.lists(WORDS, max_size=3), WORDS | st.just("name"), st.sampled_from(["", "[2]", "[][3]", "(void)"]))
def test_simple_variables_are_read_as_pycparser_reads_them(specifiers, name, suffix):
    text = f"{' '.join(specifiers)} {name} {suffix}"
    tokens = list(lex(SourceFile("", text), text, 0, len(text)))
    quick = parse_declarator(tokens)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys.modules[simple_variable.__module__], "simple_variable", parse_words)
        assert quick == parse_declarator(tokens)
