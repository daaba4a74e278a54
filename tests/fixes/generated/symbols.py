"""The data that the instructions name: a type and a linkage, chosen apart."""

from dataclasses import dataclass

ARRAY_WORDS = 10
RECORD = f"struct record_ {{ int first, rest[{ARRAY_WORDS - 1}]; }};"
TYPES = {  # what must come first, the declarator, and the size in words
    "int": ("", "int {}", 1),
    "volatile": ("", "volatile int {}", 1),
    "const": ("", "const int {}", 1),
    "64-bit": ("", "long long {}", 2),
    "64-bit-typedef": ("typedef long long wide_;", "wide_ {}", 2),
    "const-typedef": ("typedef const long long constant_;", "constant_ {}", 2),
    "array": ("", f"int {{}}[{ARRAY_WORDS}]", ARRAY_WORDS),
    "const-array": ("", f"const int {{}}[{ARRAY_WORDS}]", ARRAY_WORDS),
    "array-typedef": (f"typedef int row_[{ARRAY_WORDS}];", "row_ {}", ARRAY_WORDS),
    "struct": (RECORD, "struct record_ {}", ARRAY_WORDS),
    "with-const-member": ("struct counter_ { int hits; const int id; };", "struct counter_ {}", 2),
    "incomplete": ("typedef struct opaque_ handle_;", "handle_ {}", ARRAY_WORDS),
}


@dataclass
class Symbol:
    name: str
    type: str
    linkage: str
    values: list

    @property
    def writable(self):
        return not self.type.startswith("const")

    @property
    def declarator(self):
        before = {"hidden": '__attribute__((visibility("hidden"))) ', "thread-local": "__thread "}
        return before.get(self.linkage, "") + TYPES[self.type][1].format(self.name)

    @property
    def initializer(self):
        if TYPES[self.type][2] == 1:
            return str(self.values[0])
        if self.type in ("64-bit", "64-bit-typedef", "const-typedef"):
            return f"{self.values[1] << 32 | self.values[0]}LL"
        return "{" + ", ".join(map(str, self.values)) + "}"


def new_symbol(sketch, like=None):
    """With `like`, a symbol that can stand wherever that one does."""
    linkages = {"static": 3, "hidden": 2, "exported": 3, "extern": 2}
    if sketch.host == "assembly":
        linkages["label"] = linkages.pop("static")
    if sketch.one_x86:
        linkages["thread-local"] = 1
    kind = like.type if like else sketch.pick("type", dict.fromkeys(TYPES, 1) | {"int": 3, "array": 4})
    if like:
        linkage = like.linkage
    else:
        linkage = sketch.pick("linkage", ["extern"] if kind == "incomplete" else linkages)
    values = [sketch.random.randrange(1, 1000) for _ in range(TYPES[kind][2])]
    sketch.symbols.append(Symbol(sketch.name("data"), kind, linkage, values))
    return sketch.symbols[-1]


def known_to_c(sketch):
    return [symbol for symbol in sketch.symbols if symbol.linkage != "label"]


def declarations(sketch):
    lines = [line for line in dict.fromkeys(TYPES[symbol.type][0] for symbol in known_to_c(sketch)) if line]
    for symbol in known_to_c(sketch):
        if symbol.linkage == "static":
            label = f' __asm__("{symbol.name}")' if sketch.cpp else ""  # or C++ would mangle it
            lines.append(f"__attribute__((used)) static {symbol.declarator}{label} = {symbol.initializer};")
        else:
            lines.append(f"extern {symbol.declarator};")
    return lines


def definitions(sketch):
    here = ("hidden", "exported", "thread-local")
    return [f"{s.declarator} = {s.initializer};" for s in sketch.symbols if s.linkage in here]


def definitions_elsewhere(sketch):
    """The unit that owns the extern symbols. Only their bytes matter."""
    return [
        f"_Alignas(8) int {symbol.name}[] = {{{', '.join(map(str, symbol.values))}}};"
        for symbol in sketch.symbols
        if symbol.linkage == "extern"
    ]


def labels(sketch):
    lines = []
    for symbol in sketch.symbols:
        if symbol.linkage == "label":
            lines += [".data" if symbol.writable else ".section .rodata", ".balign 8", f"{symbol.name}:"]
            lines.append(f".long {', '.join(map(str, symbol.values))}")
    return lines


def checksum(sketch):
    """C that adds every writable word to `sum`, so that a lost or stray store shows."""
    return [
        f"for (int i = 0; i < {len(symbol.values)}; i++) "
        f"sum = sum * 31 + ((const volatile unsigned *)&{symbol.name})[i];"
        for symbol in known_to_c(sketch)
        if symbol.writable
    ]
