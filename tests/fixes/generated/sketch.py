"""A program while it is being composed: the choices made so far, and the registers that they have taken.

A name that ends in one underscore gets the program's tag, so that many programs can be linked together.
In an instruction, backticks enclose a use of a C macro.
"""

from .machines import MACHINES

TARGETS = {"i386": 8, "x86-64": 7, "x86": 3, "aarch64": 1, "arm": 1, "riscv64": 1}
PORTABLE_HOSTS = {"extended": 8, "header-macro": 2, "header-function": 1, "file-scope": 2, "assembly": 4}
X86_HOSTS = {"naked": 1, "naked-per-line": 1}
WITH_OPERANDS = ("extended", "header-macro", "header-function")


class Sketch:
    def __init__(self, random):
        self.random = random
        self.axes = {}
        self.target = self.pick("target", TARGETS)
        self.machine = MACHINES[self.target]
        self.x86 = self.target in ("i386", "x86-64", "x86")
        self.one_x86 = self.target in ("i386", "x86-64")
        hosts = PORTABLE_HOSTS | (X86_HOSTS if self.x86 else {}) | ({"basic": 1} if self.one_x86 else {})
        self.host = self.pick("host", hosts)
        self.has_operands = self.host in WITH_OPERANDS
        self.cpp = self.x86 and self.pick("language", {"c": 4, "c++": 1}) == "c++"
        self.symbols = []
        self.macros = []  # the lines that define them
        self.switches = set()  # the macros that builds differ in
        self.link_flags = []
        self.callees = []
        self.fixed_sum = False  # the compiler may not choose the register of `<sum>`
        self.roles = {}  # the registers of `<temp>` and `<index>`
        self.named = []  # the registers that the instructions spell out
        self.names = 0
        self.unused = self.machine.free.split()
        random.shuffle(self.unused)
        # No one spelling of `push` suits both widths.
        if self.target != "x86" or self.has_operands:
            self.unused += self.machine.kept.split()

    def pick(self, axis, options):
        """Chooses from a list, or from a dict of weights, and notes the choice for the report."""
        weights = list(options.values()) if isinstance(options, dict) else None
        [choice] = self.random.choices(list(options), weights)
        self.axes.setdefault(axis, []).append(choice)
        return choice

    def chance(self, axis, share):
        return self.pick(axis, {"yes": share, "no": 1 - share}) == "yes"

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}_"

    def take(self, register=None):
        register = register or self.unused[0]
        self.unused.remove(register)
        self.named.append(register)
        return register

    def assign_roles(self, text):
        for role, marks in ("temp", ("<temp>", "<pointer>")), ("index", ("<index>",)):
            if role not in self.roles and any(mark in text for mark in marks):
                self.roles[role] = self.unused.pop(0)

    def branch(self, taken, otherwise=()):
        """Lines of which a build reads one set."""
        switch = self.random.choice(["WIDE_", "TRACE_"])
        self.switches.add(switch)
        test = self.random.choice(["#ifdef {}", "#ifdef {}", "#ifndef {}", "#if defined({0}) && {0} > 0"])
        return [test.format(switch), *taken, *(["#else", *otherwise] if otherwise else []), "#endif"]

    def define(self, stem, *values):
        """Defines a macro, in two branches if it has two values, and returns a use of it."""
        name = self.name(stem)
        quoted = self.host != "assembly" and not self.chance("stringified", 0.5)
        lines = [[f'#define {name} "{value}"' if quoted else f"#define {name} {value}"] for value in values]
        self.macros += self.branch(*lines) if len(values) > 1 else lines[0]
        return f"`{name}`" if quoted or self.host == "assembly" else f"`STRING_({name})`"
