"""The body as assembly that owns its registers: who sets them, and who counts on them afterwards."""

from dataclasses import dataclass

from .body import instructions, live_registers, set_and_use
from .references import past_red_zone
from .spelling import fill
from .symbols import new_symbol


@dataclass
class Routine:
    lines: list
    attribute: str = ""
    parameters: str = "void"
    arguments: str = ""
    beside: tuple = ()  # more functions for the same file
    elsewhere: tuple = ()  # and for another


def function(name, lines, binding="globl"):
    directives = {"globl": ["globl"], "hidden": ["globl", "hidden"], "local": []}[binding]
    heading = [*(f".{directive} {name}" for directive in directives), f".type {name}, %function"]
    return [".balign 4", *heading, f"{name}:", *lines, f".size {name}, .-{name}"]


def returning(sketch, lines):
    machine = sketch.machine
    return [*filter(None, machine.enter.split("; ")), *lines, *machine.leave.split("; ")]


def callees(sketch):
    lines = fill(returning(sketch, [sketch.machine.mix]), {"sum": sketch.machine.sum})
    return [line for name in sketch.callees for line in function(name, lines)]


def body_with_registers(sketch):
    """The lines that prepare the registers, the references, and the lines that use the live registers."""
    machine = sketch.machine
    lines = instructions(sketch)
    sets, uses = set_and_use(sketch, live_registers(sketch))
    sets.insert(0, machine.set.format(machine.sum, sketch.random.randrange(1, 200)))
    roles = {"sum": machine.sum, **sketch.roles}
    if temp := roles.get("temp"):
        roles["pointer"] = machine.wide.get(temp, temp)
    if index := roles.get("index"):
        if sketch.target == "x86-64" and sketch.chance("wide-index", 0.7):
            roles["index"] = machine.wide[index]
        sets.append(f"mov ${sketch.pick('index-value', [-1, 2])}, {roles['index']}")
    return [fill(part, roles) for part in (sets, lines, uses)]


def saving(sketch, registers, lines):
    machine = sketch.machine
    wide = [machine.wide.get(register, register) for register in registers]
    return [*map(machine.push.format, wide), *lines, *map(machine.pop.format, reversed(wide))]


def changed(sketch):
    return [*sketch.named, *sketch.roles.values()]


def basic_lines(sketch):
    """Basic asm can declare nothing, so it restores every register and leaves its result in memory."""
    sets, lines, uses = body_with_registers(sketch)
    result = new_symbol(sketch)
    result.type, result.linkage, result.values = "int", "hidden", [0]
    lines = [*sets, *lines, *uses, f"movl %eax, {result.name}"]
    return past_red_zone(sketch, saving(sketch, ["%eax", *changed(sketch)], lines))


def routine(sketch):
    machine = sketch.machine
    made = Routine([])
    passed = []
    if "lr" in sketch.unused:  # a call changes it
        sketch.unused.remove("lr")
    if sketch.target == "i386" and sketch.chance("arguments-in-registers", 0.25):
        made.attribute = f"__attribute__(({sketch.pick('convention', ['regparm(3)', 'fastcall'])})) "
        count = 2 if "fastcall" in made.attribute else 3
        made.parameters = ", ".join(f"int in{number}" for number in range(count))
        made.arguments = ", ".join(["11", "220", "3300"][:count])
        passed = [f"addl {sketch.take(register)}, %eax" for register in ("%ecx", "%edx")]
    sets, lines, uses = body_with_registers(sketch)
    uses += passed
    kept = [register for register in changed(sketch) if register in machine.kept.split()]
    layouts = {"inline": 4, "local-helper": 2, "hidden-helper": 1, "tail-jump": 0 if kept else 1}
    layout = "inline" if "naked" in sketch.host else sketch.pick("layout", layouts)
    if layout == "tail-jump":
        made.elsewhere = function("rest_", [*uses, *machine.leave.split("; ")], "hidden")
        made.lines = [*filter(None, machine.enter.split("; ")), *sets, *lines, machine.jump.format("rest_")]
        return made
    if layout != "inline":
        made.beside = function("helper_", returning(sketch, lines), layout.removesuffix("-helper"))
        lines = [machine.call.format("helper_")]
    made.lines = returning(sketch, saving(sketch, kept, [*sets, *lines, *uses]))
    if layout == "hidden-helper":
        made.elsewhere, made.lines = function("kernel_", made.lines), []
    return made
