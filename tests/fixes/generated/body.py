"""The instructions of a program: its references, and what around them a fix could disturb."""

from .references import reference
from .symbols import new_symbol

ADD_BYTES = {"i386": 6, "x86-64": 7}  # the length of `addl symbol, %eax`


def instructions(sketch):
    shapes = {"straight": 16}
    if sketch.one_x86:
        shapes |= {"computed-jump": 1, "counted-jump": 0.5}
        if "%ecx" in sketch.unused:
            shapes |= {"loop": 1, "jecxz": 0.5}
    shape = sketch.pick("shape", shapes)
    if shape in ("loop", "jecxz"):
        sketch.take("%ecx")
        lines = short_branch(sketch, shape)
    else:
        lines = [] if shape == "straight" else jump_by_length(sketch, shape)
        for _ in range(sketch.pick("references", {1: 5, 2: 3, 3: 1})):
            lines += [*in_branch(sketch, across_flags(sketch, reference(sketch))), sketch.machine.mix]
    sketch.assign_roles(" ".join(lines))
    return lines


def across_flags(sketch, lines):
    if sketch.machine.flags and sketch.chance("live-flags", 0.25):
        sets, uses = sketch.machine.flags
        return [sets, *lines, uses]
    return lines


def in_branch(sketch, lines):
    """An `#if` cannot stand in a macro's body."""
    if sketch.host != "header-macro" and sketch.chance("reference-in-branch", 0.1):
        return sketch.branch(lines, reference(sketch))
    return lines


def plain_addition(sketch):
    sketch.fixed_sum = True
    symbol = new_symbol(sketch)
    if symbol.linkage == "thread-local":
        symbol.linkage = "exported"
    return f"addl {symbol.name}, <sum>"


def short_branch(sketch, shape):
    """These reach 128 bytes. The padding leaves a fix anything from no room to plenty."""
    count = sketch.random.randint(1, 4)
    room = sketch.pick("room", [0, 4, 16, 60])
    padding = 126 - count * ADD_BYTES[sketch.target] - room
    lines = [*[plain_addition(sketch)] * count, f".fill {padding}, 1, 0x90"]
    if shape == "loop":
        return ["movl $3, %ecx", "5:", *lines, "loop 5b"]
    return ["movl $1, %ecx", "jecxz 5f", *lines, "5:"]


def jump_by_length(sketch, shape):
    """Skips two of four additions by counting their bytes."""
    additions = [plain_addition(sketch)] * 4
    skipped = 2 * ADD_BYTES[sketch.target]
    if shape == "counted-jump":
        return [f"jmp .+{2 + skipped}", *additions]
    here = ["call 6f", "6: popl <pointer>"] if sketch.target == "i386" else ["leaq 6f(%rip), <pointer>", "6:"]
    return [*here, f"add $7f-6b+{skipped}, <pointer>", "jmp *<pointer>", "7:", *additions]


def live_registers(sketch):
    """Takes registers that will hold a value across the references."""
    free = [register for register in sketch.unused if register in sketch.machine.free.split()]
    count = {"none": 0, "one": 1, "all-free": len(free), "all": len(sketch.unused)}
    weights = {"none": 5, "one": 2, "all-free": 3, "all": 0 if sketch.has_operands else 1}
    return [sketch.take(register) for register in sketch.unused[: count[sketch.pick("live", weights)]]]


def set_and_use(sketch, registers):
    """The lines that fill the registers, and those that add them up, perhaps in one branch only."""
    machine = sketch.machine
    sets = [machine.set.format(register, sketch.random.randrange(1, 200)) for register in registers]
    uses = [machine.add.format(register) for register in registers]
    if registers and sketch.host != "header-macro" and sketch.chance("live-in-branch", 0.3):
        test, *_ = sketch.branch([])
        return [test, *sets, "#endif"], [test, *uses, "#endif"]
    return sets, uses
