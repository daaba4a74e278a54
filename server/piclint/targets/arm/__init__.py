"""32-bit ARM, with Thumb."""

import re
from collections.abc import Sequence

from piclint.model.assembly import Instruction, Literal, Memory, Option, expression_of
from piclint.model.build import Build
from piclint.model.compiler import last_of
from piclint.model.references import Field, Reference
from piclint.model.symbols import Symbol, Use
from piclint.targets.arm import spellings
from piclint.targets.arm.macros import is_big_endian, predefine
from piclint.targets.arm.processor import ArmProcessor
from piclint.targets.arm.relocations import ARM
from piclint.targets.arm.vocabulary import VOCABULARY
from piclint.targets.base import DATA_SIZES, PicSpellings
from piclint.targets.load_store import LoadStoreTarget, advised_register, modifier_of, register_names

_CONDITION = re.compile(f"(?=(?:{spellings.CONDITION}))")
_TRANSFERS = ("ld", "st", "vld", "vst", "push", "pop", "vpush", "vpop")
_GENERAL_REGISTER = re.compile(r"r\d+|ip|pc")
_THUMB_DIRECTIVES = (".thumb", ".thumb_func", ".force_thumb")
_MACROS = {
    **dict.fromkeys(["__arm__", "__ARMEL__", "__ARM_EABI__", "__APCS_32__", "__ARM_32BIT_STATE"], "1"),
    **dict.fromkeys(["__ARM_ARCH_7A__", "__ARM_ARCH_ISA_ARM", "__ARM_PCS_VFP", "__VFP_FP__"], "1"),
    **dict.fromkeys(["__thumb__", "__thumb2__", "__THUMBEL__", "__THUMB_INTERWORK__"], "1"),
    **dict.fromkeys(["__CHAR_UNSIGNED__", "__GCC_ASM_FLAG_OUTPUTS__", "__ARM_ASM_SYNTAX_UNIFIED__"], "1"),
    **{"__ARM_ARCH": "7", "__ARM_ARCH_ISA_THUMB": "2", "__ARM_ARCH_PROFILE": "65", "__ARM_FP": "12"},
}
_CONSTRAINTS = {
    "l": "one of the registers r0 to r7 in Thumb code, and any general register otherwise",
    "h": "one of the registers r8 to r15",
    "w": "a VFP or NEON register",
    "t": "one of the registers s0 to s31",
    "Q": "memory, addressed by a base register alone",
}
_MODIFIERS = {
    "Q": "as the register with the less significant half",
    "R": "as the register with the more significant half",
    "H": "as the higher-numbered register of its pair",
    "P": "as a double-precision register",
    "q": "as a quad register",
}

_CONDITIONAL = re.compile(rf"(ldr|mov[wt]|adr)(?!al)({spellings.CONDITION})\b")

# Before unified syntax, the condition came in front of the size or the mode.
_DIVIDED = re.compile(
    rf"(ldr|str)({spellings.CONDITION})s?[bh]|(ldm|stm)({spellings.CONDITION})([id][ab]|[fe][ad])"
)


class Arm(LoadStoreTarget):
    name = "arm"
    aliases = ("arm(el|hf|32)", r"(arm|thumb)v[4-7]\w*(-[arm])?", "armv8l", "thumb2?", "aarch32")
    triple_machines = r"(arm|thumb)(eb)?(v\d[\w.]*)?"
    own_flags = r"-m(thumb|arm|fpu=(neon|vfp|fpv|crypto).*|float-abi=softfp|arch=armv[4-7].*|cpu=cortex-m.*)"
    words = frozenset(
        {"arm", "arm32", "armel", "armhf", "aarch32", "thumb", "thumb2", "neon", "armv4", "armv4l", "armv8"}
        | {"armv5", "armv5te", "armv6", "armv6t2", "armv7", "armv7a", "armv7l"}
    )
    triplet = "arm-linux-gnueabihf"
    debian_architecture = "armhf"
    hosts = ("arm",)
    elf_machine = 40
    relocations = ARM
    pointer_size = 4
    processor = ArmProcessor()
    telltale = r"[ \t\[{](?:[rq]\d\d?|lr|ip)\b"
    macros = _MACROS
    feature_macros = r"__ARM_(FEATURE_\w+|NEON(__)?|ARCH(_\d\w*__)?|PCS(_VFP)?)|__(thumb2?|SOFTFP|IWMMXT)__"
    # `\@` counts macro uses, and `#` marks an immediate except where a statement would start.
    privileged = r"(cps(i[de])?|rfe\w*|srs\w*)\b|msr\s+(spsr\w*|cpsr_c\w*|[mp]sp|control|primask|basepri)\b"
    comment = r"(?:(?<!\\)@|//)[^\n]*|(?:^|(?<=;))[ \t]*#[^\n]*|(?<=:)[ \t]*#[ \t][^\n]*"
    data_sizes = DATA_SIZES | {".word": 4, ".dc.a": 4}
    got_symbol_is_relative = True
    immediate_constraints = "insIJKLM"
    pic_spellings = PicSpellings("an offset from the PC", "`name(GOT)`")
    constraint_meanings = _CONSTRAINTS
    vocabulary = VOCABULARY
    modifier_meanings = _MODIFIERS

    grammar_name = "arm"
    registers = re.compile(r"%?(r\d|r1[0-5]|[sdq]\d\d?|a[1-4]|v[1-8]|s[blp]|[fi]p|lr|pc|vfpcc|fpscr|wr\d+)")
    alien_registers = re.compile(r"[xw]\d\d?|[xw]zr|v\d+\.\w+|a0|t\d|ra|[re]([abcd]x|[sd]i|[sb]p)|[xyz]mm\d+")
    alien_mnemonics = re.compile(r"[^v]\w*\.([a-mo-vx-z]|[bhw]u)?")
    alien_constraints = "abcdfuADSR"
    register_first = re.compile(r"(mov[wt]?|addw?|adc|subw?|and|mul|neg|cmp|ror|ldr|str|adr)(\.w)?")
    three_address = re.compile(r"addw|subw")
    place = staticmethod(spellings.place)
    relocation_name = staticmethod(spellings.relocation_name)
    predefine = staticmethod(predefine)
    is_big_endian = staticmethod(is_big_endian)

    def machine_under(self, triple: str, flags: Sequence[str]) -> str:
        if "fdpic" in triple or last_of(flags, "-mfdpic", "-mno-fdpic") == "-mfdpic":
            return "ARM with FDPIC"
        return "aarch64" if last_of(flags, "-m32", "-m64") == "-m64" else self.name

    def initial_modes(self, build: Build) -> frozenset[str]:
        is_thumb = last_of(build.machine_flags, "-mthumb", "-marm", "-mno-thumb") == "-mthumb"
        return frozenset(["thumb"] if is_thumb else [])

    def modes_after(self, directive: str, argument: str, modes: frozenset[str]) -> frozenset[str]:
        if directive in _THUMB_DIRECTIVES or (directive, argument) == (".code", "16"):
            return modes | {"thumb"}
        return modes - {"thumb"} if directive in (".arm", ".code") else modes

    def has_stem(self, stem: str) -> bool:
        """A condition ends the mnemonic in unified syntax (`ldrbeq`), and may stand inside it in divided."""
        plain = (stem[: found.start()] + stem[found.start() + 2 :] for found in _CONDITION.finditer(stem, 1))
        return super().has_stem(stem) or any(map(super().has_stem, plain))

    def resolves_in_section(self, field: Field) -> bool:
        return (
            field.use is not Use.CALL and isinstance(field.item, Instruction) and bool(self.place(field.item))
        )

    def function_start(self, value: int) -> int:
        return value & ~1  # the low bit marks Thumb code

    def needs_gas(self, instruction: Instruction) -> bool:
        return _DIVIDED.fullmatch(instruction.mnemonic) is not None

    def is_own(self, instruction: Instruction) -> bool:
        arguments = instruction.arguments
        if any(modifier_of(expression_of(argument)) in ("lower16", "upper16") for argument in arguments):
            return True
        general = any(map(_GENERAL_REGISTER.fullmatch, register_names(instruction)))
        if not instruction.mnemonic.startswith(_TRANSFERS):
            return general and instruction.mnemonic == ".req"
        if instruction.mnemonic.endswith(("push", "pop")):
            return any(isinstance(argument, Option) for argument in arguments)
        return general and any(isinstance(argument, Memory | Literal | Option) for argument in arguments)

    def takes_address(self, symbol: Symbol, constraint: str, build: Build) -> bool:
        return build.clang or not build.needs_pic

    def advice(self, rule: str, reference: Reference, binds_locally: bool) -> str:
        name, (register, note) = reference.symbol.name, advised_register(reference, "r0")
        if reference.field.use is Use.CALL:
            return f"under `.syntax unified`, a wide branch such as `b.w {name}` can use the PLT"
        if rule == "tls-model":
            word, goal = f"{name}(gottpoff) + (. - 1b - 8)", "use initial-exec: load its offset"
        elif binds_locally:
            word, goal = f"{name}{reference.offset} - (1b + 8)", "take its address"
        else:
            word, goal = f"{name}(GOT_PREL) + (. - 1b - 8)", "load its address"
        is_direct = binds_locally and rule != "tls-model"
        code = f"ldr {register}, 2f; 1: add {register}, pc" + f"; ldr {register}, [{register}]" * (
            not is_direct
        )
        then = "" if is_direct else reference.then_offset
        lines = f"`{code}`{note}{then}, given `2: .word {word}` out of the way (4 for 8 in Thumb)"
        if isinstance(reference.item, Instruction) and _CONDITIONAL.match(reference.item.mnemonic):
            goal = f"take it out of any IT block, branch past it on the opposite condition, and {goal}"
        return f"{goal} with {lines}"
