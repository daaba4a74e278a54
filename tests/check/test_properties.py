"""Generated programs. `gcc -E` judges the preprocessor, and reading everything judges its shortcuts."""

import json
import re
from random import Random

import pytest

from piclint.check.checker import Checker
from piclint.languages.c import lookup
from piclint.languages.c.passages import LivePassage
from piclint.languages.c.triggers import Triggers
from piclint.preprocessor.search import Search
from piclint.preprocessor.table import Premises
from support.tools import compiler, run

SEEDS = range(4)
NAMES = ["A", "B", "F", "G", "V"]
PARAMETERS = {"A": [], "B": [], "F": ["x"], "G": ["x", "y"], "V": ["x", "__VA_ARGS__"]}


def macro_text(random, words, depth=0):
    """Names, calls and stray parentheses, which may form further calls when they are rescanned."""
    parts = []
    for _ in range(random.randrange(4)):
        name = random.choice([*NAMES, *words, *words, "p", "1", "+", "()", "(q)", "(q, r)"])
        if PARAMETERS.get(name) and depth < 2 and random.random() < 0.7:
            count = random.randint(1, 3) if name == "V" else len(PARAMETERS[name])
            name += f"({','.join(macro_text(random, words, depth + 1) for _ in range(count))})"
        parts.append(name)
    return " ".join(parts)


def definition(random, name):
    words = PARAMETERS[name]
    pieces = [macro_text(random, words), macro_text(random, words)]
    if words and random.random() < 0.6:
        word = random.choice(words)
        operators = [f"#{word}", f"p ## {word}", f"{word} ## 1", f"x ## {word}"]
        operators += [", ## __VA_ARGS__", "__VA_OPT__(p x)"] * (name == "V")
        pieces.insert(1, random.choice(operators))
    listed = f"({', '.join(words)})".replace("__VA_ARGS__", "...") if words else ""
    return f"#undef {name}\n#define {name}{listed} {' '.join(pieces)}"


def arithmetic(random, depth=0):
    if depth > 3 or random.random() < 0.2:
        atoms = ["0", "1", "2", "7u", "63", "010", "0x7fffffffffffffff", "0xffffffffffffffff", "5LL", "0b11"]
        return random.choice([*atoms, "'a'", r"'\n'", r"'\377'", "NOTHING", "defined X", "defined(__i386__)"])
    a, b, c = (arithmetic(random, depth + 1) for _ in range(3))
    symbol = random.choice(
        ["+", "-", "*", "/", "%", "<<", ">>", "<", ">=", "==", "!=", "&", "|", "^", "&&", "||"]
    )
    return random.choice(
        [f"{a} {symbol} {b}"] * 3 + [f"({a})", f"{random.choice('-~!+')} {a}", f"({a} ? {b} : {c})"]
    )


def judged_by_gcc(write, blocks):
    """The blocks that gcc takes, as one text, and what it makes of that."""
    command = [*compiler("gcc", "i386"), "-E", "-P", "-w", "-ftrack-macro-expansion=0"]
    lines = "\n".join(blocks).split("\n")
    owners = [number for number, block in enumerate(blocks) for _ in block.split("\n")]
    errors = run(*command, write("a.c", "\n".join(lines) + "\n"), check=False).stderr
    refused = {owners[int(line) - 1] for line in re.findall(r"a\.c:(\d+):\d+: error", errors)}
    text = "\n".join(block for number, block in enumerate(blocks) if number not in refused) + "\n"
    assert len(refused) < len(blocks) / 2
    return text, run(*command, write("a.c", text)).stdout


def templates(piclint, monkeypatch):
    """Of the statements that the command finds."""
    found = []
    view = Checker.view

    def spy(*arguments):
        result = view(*arguments)
        found.extend(statement.template.text for statement in result.unit.statements)
        return result

    monkeypatch.setattr(Checker, "view", spy)
    assert piclint("check", "-j1", "--no-cache", "--target", "i386", "a.c").status == 0
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_macros_expand_as_in_gcc(piclint, write, monkeypatch, seed):
    random = Random(seed)
    blocks = ["#define STRING(...) #__VA_ARGS__\n#define EXPANDED(...) STRING(__VA_ARGS__)"]
    for _ in range(200):
        uses = f'asm("# " EXPANDED({macro_text(random, [])} {macro_text(random, [])}));'
        blocks.append("\n".join([*(definition(random, name) for name in NAMES), uses]))
    _, output = judged_by_gcc(write, blocks)
    expected = ["# " + json.loads(text) for text in re.findall(r'asm\("# " (".*")\);', output)]
    # Where spaces go around empty expansions is up to the compiler.
    assert [text.replace(" ", "") for text in templates(piclint, monkeypatch)] == [
        text.replace(" ", "") for text in expected
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_conditions_come_out_as_in_gcc(piclint, write, monkeypatch, seed):
    random = Random(seed)
    tests = ["({}) < 0", "({}) & 1", "({}) & 6", "{}"]
    conditions = [random.choice(tests).format(arithmetic(random)) for _ in range(300)]
    _, output = judged_by_gcc(
        write, [f'#if {text}\nasm("# {n}");\n#endif' for n, text in enumerate(conditions)]
    )
    assert templates(piclint, monkeypatch) == re.findall(r'asm\("(.*)"\)', output)


def body(random, depth=0):
    """Statements that may be skipped, among those that bear on asm in one way or another."""
    plain = ["x++;", "f(x);", "x = s0;", "STEP(x);", "int s0;", "enum { s1 };", "again:", "BEGIN x--; END"]
    plain += [
        "OP_1();",
        'asm("leaq s0(%%rip), %%rax" :: "i"(&s0));',
        'asm("" :: "i"(&s1));',
        "extern int s2;",
    ]
    blocks = ["if (0) {@}", "if (x) {@} else {@}", "{ for (int s1;;) {@} }", "do {@} while (0);", "BEGIN @ }"]
    blocks += ["if (sizeof x) f(x); else {@}", "f(({@}));", "\n#ifdef FLAG1\n@\n#endif\n"]
    statements = random.choices(plain + blocks * (depth < 2), k=random.randint(1, 4))
    return re.sub("@", lambda _: body(random, depth + 1), " ".join(statements))


def program_line(random, name, headers):
    macro, flag, number = (random.randrange(3) for _ in range(3))
    return random.choice(
        [
            *(f'#include "{header}"' for header in headers),
            f"#undef FLAG{flag}",
            f"#undef FLAG{flag}\n#define FLAG{flag} {number}",
            f'#undef SYMBOL\n#define SYMBOL "s{number}"',
            f'#undef OP_{macro}\n#define OP_{macro}() asm("leaq " SYMBOL "(%rip), %rax")',
            f"#undef OP_{macro}\n#define OP_{macro}() {random.choice(['', f'OP_{number}()'])}",
            f"#undef RUN\n#define RUN(n) OP_##n()\nvoid {name}(void) {{ RUN({macro}); }}",
            f"void {name}(void) {{ int a[] = {{ 1 }}; OP_{macro}(); }}",
            f'void {name}(void) {{ asm("leaq " SYMBOL "(%rip), %rax"); }}',
            f"{random.choice(['static', 'extern', ''])} int s{number or 1};",
            f"int *{name}(void) {{ return &s0; }}",
            f"void {name}(int x) {{ {body(random)} }}",
            f"#undef STEP\n#define STEP(x) {random.choice(['(x)++', 'int s0', 'do { OP_0(); } while (0)'])}",
            random.choice(["#pragma once", '#pragma push_macro("SYMBOL")', '#pragma pop_macro("SYMBOL")']),
            f"#pragma GCC visibility {random.choice(['push(hidden)', 'pop'])}",
        ]
    )


def program_file(random, stem, headers):
    lines = []
    for number in range(12):
        line = program_line(random, f"{stem}_{number}", headers)
        test = random.choice([None, None, "ifdef FLAG0", "ifndef FLAG1", "if FLAG2 > FLAG0"])
        lines.append(f"#{test}\n{line}\n#endif" if test else line)
    text = "\n".join(lines) + "\n"
    return f"#ifndef {stem}_H\n#define {stem}_H\n{text}#endif\n" if random.random() < 0.3 else text


@pytest.mark.parametrize("seed", range(8))
def test_shortcuts_give_the_findings_of_reading_everything(piclint, write, monkeypatch, seed):
    random = Random(seed)
    headers = [f"h{number}.h" for number in range(4)]
    for number, header in enumerate(headers):
        write(header, program_file(random, f"h{number}", headers[:number]))
    # Units that start alike lead to fusions.
    starts = ["".join(f'#include "{h}"\n' for h in ["start.h", *random.sample(headers, 2)]) for _ in range(2)]
    for number in range(16):
        write(f"u{number}.c", random.choice(starts) + program_file(random, f"u{number}", headers))
    write("start.h", 'static int s0;\n#define SYMBOL "s0"\n#define BEGIN {\n#define END }\n')
    command = ["check", "-j1", "--no-cache", "--format", "json", "--target", "x86-64", "--link", "shared"]
    holds = []
    hold, check, search = Premises.hold, Checker.run, lookup._search
    monkeypatch.setattr(Premises, "hold", lambda *given: holds.append(hold(*given)) or holds[-1])
    quick = piclint(*command).json
    assert any(holds)
    assert quick["findings"]

    # A fresh checker for each unit, nothing used twice, and every word a reason to expand its declaration.
    monkeypatch.setattr(Checker, "run", lambda checker, job, shelf: check(Checker(checker.files), job, shelf))
    monkeypatch.setattr(Premises, "hold", lambda *_: False)
    monkeypatch.setattr(Triggers, "live", lambda _, words: words)
    monkeypatch.setattr(LivePassage, "skip_statements", lambda *_: None)
    monkeypatch.setattr(Search, "is_in", lambda *_: True)
    monkeypatch.setattr(lookup, "_search", lambda walk, *given: (search(walk, *given)[0], walk.files))
    monkeypatch.setattr(lookup.Lookup, "_skips_bodies", lambda _: False)
    assert piclint(*command).json == quick
