"""Generated programs. `gcc -E` judges the preprocessor, and how a run is arranged changes no result."""

import re
from random import Random

import pytest

from support.faults import UNITS_FOR_TWO_WORKERS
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


def symbols(piclint):
    """Those that the statements of a.c name, in the order of their lines."""
    report = piclint("check", "--format=json", "--target=i386", "-UNOTHING", "-UX", "a.c").json
    return [finding["symbol"] for finding in report["findings"]]


@pytest.mark.parametrize("seed", SEEDS)
def test_macros_expand_as_in_gcc(piclint, write, seed):
    """Each expansion is made the quoted name of a symbol, which the report gives back."""
    random = Random(seed)
    blocks = ["#define STRING(...) #__VA_ARGS__\n#define EXPANDED(...) STRING(__VA_ARGS__)"]
    for number in range(200):
        text = f"n{number} {macro_text(random, [])} {macro_text(random, [])}"
        use = f'asm(".long " EXPANDED(EXPANDED({text})));'
        blocks.append("\n".join([*(definition(random, name) for name in NAMES), use]))
    _, output = judged_by_gcc(write, blocks)
    # A name cannot hold a string, so those have a test of their own.
    expected = re.findall(r'asm\(".long " "\\"([^"]*)\\""\);', output)
    assert len(expected) > 100
    # Where spaces go around empty expansions is up to the compiler.
    assert {name.replace(" ", "") for name in symbols(piclint)} == {
        name.replace(" ", "") for name in expected
    }


def test_strings_are_made_as_in_gcc(piclint, write):
    """The assembler compares each string with gcc's, and comes to a fault where they are the same."""
    random = Random(0)
    pieces = ["p", "M", " ", "  ", "/**/", "+", "(q)", '"a  b"', r'"\n"', r'"\""', "'c'", r"'\\'"]
    blocks = ["#define M 1\n#define STRING(x) #x\n#define EXPANDED(x) STRING(x)"]
    for number in range(200):
        text = f"EXPANDED(STRING({''.join(random.choices(pieces, k=random.randrange(5)))}))"
        blocks.append(f'asm(".ifeqs " {text} ", " GCC_{number} "; .long n{number}; .endif");')
    source, output = judged_by_gcc(write, blocks)
    strings = re.findall(r'asm\(".ifeqs " (".*") ", " GCC_(\d+)', output)
    write("a.c", "".join(f"#define GCC_{number} {text}\n" for text, number in strings) + source)
    found = symbols(piclint)
    assert [text for text, number in strings if f"n{number}" not in found] == []
    assert len(strings) > 100


@pytest.mark.parametrize("seed", SEEDS)
def test_conditions_come_out_as_in_gcc(piclint, write, seed):
    random = Random(seed)
    tests = ["({}) < 0", "({}) & 1", "({}) & 6", "{}"]
    conditions = [random.choice(tests).format(arithmetic(random)) for _ in range(300)]
    _, output = judged_by_gcc(
        write, [f'#if {text}\nasm(".long n{n}");\n#endif' for n, text in enumerate(conditions)]
    )
    assert symbols(piclint) == re.findall(r'asm\(".long (.*)"\)', output)


def body(random, depth=0):
    """Plain statements, among those that bear on asm in one way or another."""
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


def write_program(write, random, units):
    headers = [f"h{number}.h" for number in range(4)]
    for number, header in enumerate(headers):
        write(header, program_file(random, f"h{number}", headers[:number]))
    write("start.h", 'static int s0;\n#define SYMBOL "s0"\n#define BEGIN {\n#define END }\n')
    # Units that start alike share what was read of their headers.
    starts = ["".join(f'#include "{h}"\n' for h in ["start.h", *random.sample(headers, 2)]) for _ in range(2)]
    names = [f"u{number}.c" for number in range(units)]
    for name in names:
        write(name, random.choice(starts) + program_file(random, name[:-2], headers) + 'asm("nop");\n')
    return [*headers, "start.h", *names]


# JSON would add the fixes, which take minutes to weigh in all the branches of such programs.
COMMAND = ["check", "--format=concise", "--target=x86-64", "--link=shared", "-UFLAG0", "-UFLAG2"]


@pytest.mark.parametrize("seed", SEEDS)
def test_workers_the_order_of_paths_and_the_cache_change_nothing(piclint, write, seed):
    random = Random(seed)
    paths = write_program(write, random, UNITS_FOR_TWO_WORKERS)
    plain = piclint(*COMMAND, "-j1", "--no-cache", *paths).out
    assert "[absolute-address]" in plain or "[preemptible-reference]" in plain
    assert piclint(*COMMAND, "-j1", "--no-cache", *random.sample(paths, len(paths))).out == plain
    for _ in ("stored", "reused"):
        assert piclint(*COMMAND, "-j2", *paths).out == plain

    write("h0.h", program_file(random, "h0", []))
    assert piclint(*COMMAND, "-j1", *paths).out == piclint(*COMMAND, "-j1", "--no-cache", *paths).out


@pytest.mark.parametrize("seed", SEEDS)
def test_units_checked_together_have_the_faults_that_each_has_alone(piclint, write, seed):
    """A run of one unit has nothing to reuse, so it judges what a longer run keeps from unit to unit."""
    units = [path for path in write_program(write, Random(seed), 10) if path.endswith(".c")]

    def faults(*paths):
        out = piclint(*COMMAND, "-j1", "--no-cache", *paths).out
        return set(re.findall(r"(?m)^(\S+:\d+:\d+): (?:error|warning): [^`]*(`\w+`)?.*(\[[\w-]+\])$", out))

    assert faults(*units)
    assert faults(*units) == set().union(*map(faults, units))
