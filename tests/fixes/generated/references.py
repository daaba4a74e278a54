"""One reference to a symbol: what it does, and how it is spelt."""

from .symbols import ARRAY_WORDS, new_symbol

THREAD_LOCAL = {"i386": "%gs:{}@ntpoff", "x86-64": "%fs:{}@tpoff"}


def reference(sketch):
    kinds = {"data": 20, "call": 2 if may_call(sketch) else 0, "linker-constant": sketch.one_x86 / 2}
    return {"data": data, "call": call, "linker-constant": linker_constant}[sketch.pick("use", kinds)](sketch)


def may_call(sketch):
    return sketch.one_x86 or not sketch.has_operands


def call(sketch):
    """The callee is in assembly, and changes only the register of `<sum>`."""
    sketch.callees.append(sketch.name("callee"))
    sketch.fixed_sum = True
    line = sketch.machine.call.format(sketch.callees[-1])
    return past_red_zone(sketch, [line]) if sketch.has_operands else [line]


def past_red_zone(sketch, lines):
    return ["leaq -128(%rsp), %rsp", *lines, "leaq 128(%rsp), %rsp"] if sketch.target == "x86-64" else lines


def linker_constant(sketch):
    name = sketch.name("size")
    sketch.link_flags.append(f"-Wl,--defsym={name}={sketch.random.randrange(1, 200)}")
    return [f"movl ${name}, <temp>", "addl <temp>, <sum>"]


def data(sketch):
    reused = sketch.symbols and sketch.random.random() < 0.3
    symbol = sketch.random.choice(sketch.symbols) if reused else new_symbol(sketch)
    template = access(sketch, symbol)
    before, name = spell_name(sketch, symbol)
    if symbol.linkage == "thread-local":
        name = THREAD_LOCAL[sketch.target].format(name)
    opening, offset, closing = spell_offset(sketch, symbol, "<index>" in template)
    lines = template.format(name + offset).split("; ")
    if symbol.linkage == "label" and symbol.writable and sketch.x86:
        closing = [*closing, f"addl {name}{'' if opening else offset}, <sum>"]  # C cannot see a store
    if sketch.chance("assembler-macro", 0.06):
        macro = sketch.name("step")
        lines = [f".macro {macro}", *lines, ".endm", macro, f".purgem {macro}"]
    return [*before, *opening, *lines, *closing]


def access(sketch, symbol):
    machine = sketch.machine
    barred = []
    if not symbol.writable:
        barred += ["store", "modify"]
    if len(symbol.values) < ARRAY_WORDS:
        barred += ["indexed"]
    if symbol.linkage == "thread-local":
        barred += ["indexed", "address"]
    allowed = [name for name in machine.accesses if not any(word in name for word in barred)]
    template = machine.accesses[
        sketch.pick("access", {name: 1 + 2 * ("indexed" in name) for name in allowed})
    ]
    if machine.addresses:
        forms = {form: 1 if form == "literal" else 3 for form in machine.addresses}
        return f"{machine.addresses[sketch.pick('address', forms)]}; {template}"
    return template


def spell_name(sketch, symbol):
    """The lines that must come first, and the name."""
    spellings = {"direct": 18, "macro": 2, "macro-argument": 2, "macro-by-branch": 2}
    if symbol.linkage != "thread-local":
        spellings |= {"set": 1}
    match sketch.pick("name", spellings):
        case "macro":
            return [], sketch.define("NAME", symbol.name)
        case "macro-argument":
            macro = sketch.name("MANGLE")
            sketch.macros.append(f"#define {macro}(name) {'name' if sketch.host == 'assembly' else '#name'}")
            return [], f"`{macro}({symbol.name})`"
        case "macro-by-branch":
            return [], sketch.define("NAME", symbol.name, new_symbol(sketch, like=symbol).name)
        case "set":
            alias = sketch.name("alias")
            return [f".set {alias}, {symbol.name}"], alias
    return [], symbol.name


def spell_offset(sketch, symbol, indexed):
    """The lines before, the offset, and the lines after. There is room for an index from -1 to 2."""
    if len(symbol.values) == 1:
        return [], "", []
    one, other = sketch.random.sample([4, 8, 12, 16] if len(symbol.values) == ARRAY_WORDS else [0, 4], 2)
    variable = sketch.name("at")
    spellings = {
        "number": 4,
        "macro": 1,
        "macro-by-branch": 2,
        "set": 1,
        "set-by-branch": 1,
        "rept": 1,
        "irp": 1,
    }
    match sketch.pick("offset", spellings if indexed else spellings | {"none": 4}):
        case "number":
            return [], f"+{one}", []
        case "macro":
            return [], "+" + sketch.define("SLOT", one), []
        case "macro-by-branch":
            return [], "+" + sketch.define("SLOT", one, other), []
        case "set":
            return [f".set {variable}, {one}"], f"+{variable}", []
        case "set-by-branch":
            return [f".set {variable}, {sketch.define('SLOT', one, other)}"], f"+{variable}", []
        case "rept":
            step = f".set {variable}, {variable}+4"
            return [f".set {variable}, {min(one, other)}", ".rept 2"], f"+{variable}", [step, ".endr"]
        case "irp":
            return [f".irp {variable}, {one}, {other}"], f"+\\{variable}", [".endr"]
    return [], "", []
