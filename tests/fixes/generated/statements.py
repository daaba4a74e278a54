"""The body as extended asm: its operands, and how many registers they leave."""

from .body import instructions, live_registers, set_and_use
from .spelling import as_string, fill, indent


def extended_statement(sketch):
    """C that updates `sum`."""
    lines = instructions(sketch)
    operands = Operands(sketch)
    live = live_registers(sketch)
    if live and sketch.chance("register-variables", 0.4):
        lines += [operands.register_variable(register) for register in live[:4]]
    else:
        sets, uses = set_and_use(sketch, live)
        lines = [*sets, *lines, *uses]
    if sketch.unused and sketch.chance("input-in-macro", 0.2):
        lines.insert(0, operands.input_in_macro())
    lines += operands.pressure()
    strings = [as_string(line) for line in fill([line.replace("%", "%%") for line in lines], operands.roles)]
    lists = operands.lists(strings)
    barrier = '__asm__ volatile("" ::: "memory");'
    return [*operands.locals, barrier, "__asm__ volatile(", *indent([*strings, *lists]), ");", barrier]


class Operands:
    def __init__(self, sketch):
        self.sketch = sketch
        self.by_name = sketch.chance("named-operands", 0.3)
        self.locals, self.outputs, self.inputs, self.roles = [], [], [], {}
        narrow, wide = sketch.machine.modifiers
        constraint = "+&a" if sketch.fixed_sum else "+&r"
        self.roles["sum"] = self.add(self.outputs, constraint, "sum", narrow if not sketch.x86 else "")
        if register := sketch.roles.get("temp"):
            if sketch.target != "x86" and sketch.chance("clobbered-temp", 0.4):
                sketch.named.append(register)
                spelt = register, sketch.machine.wide.get(register, register)
                self.roles["temp"], self.roles["pointer"] = (name.replace("%", "%%") for name in spelt)
            else:
                self.locals.append("long temp;")
                self.roles["pointer"] = self.add(self.outputs, "=&r", "temp", wide)
                self.roles["temp"] = f"%{narrow}{self.roles['pointer'][1 + len(wide) :]}"
        if "index" in sketch.roles:
            kind = sketch.pick("index", ["int", "unsigned", "long", "unsigned long"])
            self.locals.append(f"volatile {kind} index = {sketch.pick('index-value', [-1, 2])};")
            self.roles["index"] = self.add(self.inputs, "r", "index")

    def add(self, operands, constraint, variable, modifier=""):
        """Returns how the template names the operand. Outputs must be added first."""
        number = len(self.outputs) + len(self.inputs)
        operands.append(f'{f"[{variable}] " if self.by_name else ""}"{constraint}"({variable})')
        return f"%{modifier}[{variable}]" if self.by_name else f"%{modifier}{number}"

    def add_input(self):
        name = f"in{len(self.inputs)}"
        self.sketch.unused.pop()
        self.locals.append(f"int {name} = {self.sketch.random.randrange(1, 200)};")
        self.roles[name] = self.add(self.inputs, "r", name, self.sketch.machine.modifiers[0])
        return self.sketch.machine.add.format(f"<{name}>")

    def register_variable(self, register):
        name = f"held{len(self.inputs)}"
        self.sketch.named.remove(register)
        value = self.sketch.random.randrange(1, 200)
        self.locals.append(f'register int {name} __asm__("{self.clobber_name(register)}") = {value};')
        self.add(self.inputs, "r", name)
        return self.sketch.machine.add.format(register)

    def input_in_macro(self):
        """Each branch's definition names the operand, so each must follow if its number changes."""
        [addition] = fill([self.add_input()], self.roles)
        name = self.sketch.name("STEP")
        arms = addition, addition.replace("add", "sub")
        self.sketch.macros += self.sketch.branch(*([f'#define {name} "{arm}"'] for arm in arms))
        return f"`{name}`"

    def pressure(self):
        """Uses up the registers, with inputs or with clobbers."""
        sketch = self.sketch
        left = sketch.pick("registers-left", {"many": 9, 2: 1, 1: 1, 0: 1})
        lines = []
        while left != "many" and len(sketch.unused) > left:
            if len(self.inputs) < 6 and sketch.random.random() < 0.5:
                lines.append(self.add_input())
            else:
                sketch.take()
        return lines

    def clobber_name(self, register):
        return self.sketch.machine.wide.get(register, register).lstrip("%")

    def lists(self, strings):
        """The three lists. One more input, in one branch only, is also added to the strings."""
        sketch = self.sketch
        inputs = [f": {', '.join(self.inputs)}"]
        if sketch.unused and sketch.host != "header-macro" and sketch.chance("input-in-branch", 0.15):
            comma = ", " if self.inputs else ""
            [addition] = fill([self.add_input()], self.roles)
            test, *_ = arm = sketch.branch([comma + self.inputs[-1]])
            strings += [test, as_string(addition), "#endif"]
            inputs += arm
        clobbers = [self.clobber_name(register) for register in sketch.named]
        clobbers += ["cc"] * bool(sketch.machine.flags) + ["memory"] * sketch.chance("memory-clobber", 0.6)
        quoted = ", ".join(f'"{clobber}"' for clobber in clobbers)
        return [f": {', '.join(self.outputs)}", *inputs, f": {quoted}"]
