"""Generated trees with a fault in every statement. gcc says which of them each set of options builds."""

import itertools
import re
from functools import cache
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pytest

from support.tools import compiler, run

# Every value that the conditions tell apart.
OPTIONS = [["-UA", "-DA"], ["-UB", "-DB"], ["-ULEVEL", "-DLEVEL=1", "-DLEVEL=2", "-DLEVEL=3"]]
ATOMS = ["defined(A)", "!defined(A)", "defined(B)", "!defined(B)", "LEVEL == 1", "LEVEL > 2", "LEVEL < 2"]
ATOMS += ["defined(OWN)", "defined(__i386__)", "defined(_WIN32)", "0"]
HEADERS = ["h0.h", "h1.h", "h2.h"]
UNITS = ["u0.c", "u1.c", "u2.c"]
PLANTED = re.compile(r"planted_\d+")


def condition(random):
    return random.choice([" && ", " || "]).join(random.sample(ATOMS, random.choice([1, 1, 2])))


def block(random, headers, depth=0):
    """`@` stands for a statement."""
    lines = []
    for _ in range(random.randint(1, 3) if depth else 5):
        macro = f"OP_{random.randrange(2)}"
        if depth < 2 and random.random() < 0.4:
            openings = [f"#if {condition(random)}", f"#elif {condition(random)}", "#else"]
            for opening in openings[:1] + [each for each in openings[1:] if random.random() < 0.4]:
                lines += [opening, block(random, headers, depth + 1)]
            lines.append("#endif")
        else:
            choices = ["@", "@", f"#undef {macro}\n#define {macro} @", macro, macro, "#define OWN"]
            lines.append(random.choice(choices + [f'#include "{header}"' for header in headers]))
    return "\n".join(lines)


def tree(random):
    files = {}
    for number, name in enumerate(HEADERS):
        text = block(random, HEADERS[:number])
        files[name] = random.choice([text, f"#ifndef H{number}_H\n#define H{number}_H\n{text}\n#endif"])
    for name in UNITS:
        files[name] = f"#define OP_0\n#define OP_1\n#undef OWN\n{block(random, HEADERS)}"
    numbers = itertools.count()
    return {
        name: re.sub("@", lambda _: f'asm(".long planted_{next(numbers)}");', text) + "\n"
        for name, text in files.items()
    }


def is_listed(entries, path, line):
    return any(e["path"] == path and (e["line"] or line) <= line <= (e["end_line"] or line) for e in entries)


@cache
def built(seed):
    """For each set of options, the symbols that are left after preprocessing."""
    with TemporaryDirectory() as folder:
        for name, text in tree(Random(seed)).items():
            Path(folder, name).write_text(text)
        command = [*compiler("gcc", "i386"), "-E", *UNITS]
        outputs = (run(*command, *options, cwd=folder).stdout for options in itertools.product(*OPTIONS))
        return [set(PLANTED.findall(output)) for output in outputs]


@pytest.fixture(scope="module")
def reports():
    """By seed, since three tests read each."""
    return {}


@pytest.fixture
def checked(piclint, write, reports, seed):
    files = tree(Random(seed))
    if seed not in reports:
        for name, text in files.items():
            write(name, text)
        reports[seed] = piclint("check", "--format=json", "--target=i386", "--link=shared").json
    return files, reports[seed]


SEEDS = pytest.mark.parametrize("seed", range(16))


@SEEDS
def test_no_fault_is_silent(checked):
    files, report = checked
    found = {finding["symbol"] for finding in report["findings"]}
    silent = [
        symbol
        for name, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        for symbol in PLANTED.findall(line)
        if symbol not in found and not is_listed(report["skipped"] + report["unchecked"], name, number)
    ]
    assert silent == []


# In these trees, a macro that one header defines decides how another is read. See docs/limits.md.
ONLY_LISTED = pytest.mark.xfail(reason="the variant is not found, so the fault is only listed", strict=True)


@pytest.mark.parametrize("seed", [pytest.param(n, marks=[ONLY_LISTED] * (n in (2, 7))) for n in range(16)])
def test_each_fault_that_can_be_built_is_found(checked, seed):
    found = {finding["symbol"] for finding in checked[1]["findings"]}
    assert set().union(*built(seed)) - found == set()


@SEEDS
def test_an_error_is_in_every_build_and_a_condition_in_some(checked, seed):
    files, report = checked
    # A header that no unit names may be judged alone, so gcc has no word on it.
    named = {name for name in files if name in UNITS or any(name in files[unit] for unit in UNITS)}
    findings = [finding for finding in report["findings"] if finding["path"] in named]
    errors = {finding["symbol"] for finding in findings if finding["severity"] == "error"}
    assert errors - set.intersection(*built(seed)) == set()
    conditional = {
        each["symbol"] for each in findings if each["when"] and "macro is used" not in each["message"]
    }
    assert conditional - set().union(*built(seed)) == set()
