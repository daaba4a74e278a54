"""The files of a program: where its asm stands, and the C that calls it and sums up what it did."""

from . import symbols
from .routines import basic_lines, callees, function, routine
from .spelling import as_assembly, as_statement, as_statements, c_function
from .statements import extended_statement

STRINGIFY = ["#define QUOTE_(text) #text", "#define STRING_(text) QUOTE_(text)"]
APART = "__attribute__((noipa)) "  # the caller may count only on the calling convention


def files(sketch):
    """The lines of each file. The first holds the references, or includes them."""
    if sketch.has_operands:
        made = extended(sketch) if sketch.host == "extended" else header(sketch)
    else:
        made = basic(sketch) if sketch.host == "basic" else own_function(sketch)
    if sketch.chance("elf-only", 0.5):  # which allows the fixes that spell `@GOT`
        made = {name: ["#ifdef __ELF__", *lines, "#endif"] for name, lines in made.items()}
    if sketch.callees:
        made["callees.S"] = assembly_file(callees(sketch))
    if lines := symbols.definitions_elsewhere(sketch):
        made["data.c"] = lines
    return made


def unit(sketch, stem):
    return f"{stem}.cpp" if sketch.cpp else f"{stem}.c"


def c_linkage(sketch, lines):
    return ['extern "C" {', *lines, "}"] if sketch.cpp else lines


def preamble(sketch):
    macros = sketch.macros if sketch.host != "assembly" else []
    stringify = STRINGIFY if "yes" in sketch.axes.get("stringified", ()) else []
    return [*stringify, *macros, *c_linkage(sketch, symbols.declarations(sketch))]


def entry(sketch, call):
    """At -O2 the values in `held` stay in registers that the callee must restore."""
    lines = [
        "volatile unsigned seed = 5;",
        "unsigned held1 = seed, held2 = seed * 3, held3 = seed * 7, held4 = seed * 9;",
        f"unsigned sum = {call};",
        "sum = (((sum ^ held1) + held2) ^ held3) + held4;",
        *symbols.checksum(sketch),
        "return sum;",
    ]
    return c_linkage(sketch, [*symbols.definitions(sketch), *c_function("int run_(void)", lines)])


def assembly_file(lines, data=()):
    return as_assembly([*data, ".text", *lines, '.section .note.GNU-stack, "", %progbits'])


def scoped(sketch, name, lines):
    """A function around the lines, in which a symbol's name may mean something else."""
    scopes = {"plain": 12, "local": 1, "local-in-branch": 1, "macro-in-branch": 1}
    if sketch.cpp:
        scopes |= {"member": 2, "base-member": 2, "namespace": 2}
    scope = sketch.pick("scope", scopes) if sketch.symbols else "plain"
    hider = f"int {sketch.random.choice(sketch.symbols).name} = 900;" if sketch.symbols else ""
    before, local = [], []
    if scope == "local":
        local = [hider]
    elif scope == "local-in-branch":
        local = sketch.branch([hider])
    elif scope == "macro-in-branch":
        macro = sketch.name("ENTER")
        before, local = sketch.branch([f"#define {macro} {hider}"], [f"#define {macro}"]), [macro]
    lines = [*local, *lines, "return sum;"]
    heading = f"{APART}unsigned {name}(unsigned sum)"
    inner = c_function("unsigned step(unsigned sum)", lines)
    outer = sketch.name("Outer")
    if scope == "namespace":
        before = [f"namespace {outer} {{", f"const {hider}", *inner, "}"]
        lines = [f"return {outer}::step(sum);"]
    elif scope in ("member", "base-member"):
        base = [f"struct Base{outer} {{ {hider} }};", f"struct {outer} : Base{outer} {{"]
        before = [*([f"struct {outer} {{", hider] if scope == "member" else base), *inner, "};"]
        lines = [f"return {outer}().step(sum);"]
    return [*before, *c_function(heading, lines)]


def extended(sketch):
    kernel = scoped(sketch, "kernel_", extended_statement(sketch))
    return {unit(sketch, "a"): [*preamble(sketch), *kernel, *entry(sketch, "kernel_(17)")]}


def header(sketch):
    statement = extended_statement(sketch)
    if sketch.host == "header-macro":
        shared = [f"{line} \\" for line in ["#define UPDATE_(sum) do {", *statement]] + ["} while (0)"]
        # A named operand would be renamed along with the parameter, so the argument is always `sum`.
        use = "UPDATE_(sum);"
    else:
        shared = c_function("static inline unsigned update_(unsigned sum)", [*statement, "return sum;"])
        use = "sum = update_(sum);"
    own = []
    if sketch.switches and sketch.chance("includer-sets-switch", 0.4):
        switch = min(sketch.switches)
        own = [f"#undef {switch}", f"#define {switch} 1"]
    include = '#include "shared.h"'
    first = [include, "unsigned other_(unsigned);", *scoped(sketch, "kernel_", [use])]
    return {
        unit(sketch, "a"): [*first, *entry(sketch, "other_(kernel_(17))")],
        unit(sketch, "b"): [*own, include, *scoped(sketch, "other_", [use])],
        "shared.h": [*preamble(sketch), *shared],
    }


def basic(sketch):
    kernel = scoped(sketch, "kernel_", as_statement(basic_lines(sketch)))
    return {unit(sketch, "a"): [*preamble(sketch), *kernel, *entry(sketch, "kernel_(17)")]}


def own_function(sketch):
    made = routine(sketch)
    heading = f"{made.attribute}unsigned kernel_({made.parameters})"
    functions = [*made.beside, *(function("kernel_", made.lines) if made.lines else [])]
    kernel, result = [f"{heading};"], {}
    if sketch.host == "assembly":
        result["kernel.S"] = sketch.macros + assembly_file(functions, symbols.labels(sketch))
    elif sketch.host == "file-scope":
        kernel += as_statement([".pushsection .text", *functions, ".popsection"])
    else:
        spell = as_statement if sketch.host == "naked" else as_statements
        kernel = c_function(f"__attribute__((naked)) {APART}{heading}", spell(made.lines))
    call = f"kernel_({made.arguments})"
    result[unit(sketch, "a")] = [*preamble(sketch), *c_linkage(sketch, kernel), *entry(sketch, call)]
    if made.elsewhere:
        result["other.S"] = assembly_file(made.elsewhere)
    return result
