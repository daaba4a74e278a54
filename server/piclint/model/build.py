"""What is being built, as far as piclint knows or assumes."""

from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import TypeAlias

from piclint.model.compiler import Compiler, ObjectFormat

FIRST_GCC_THAT_FREES_EBX = 5

# In command-line order: ("N", "1") for -DN, ("F(x)", "x") for -DF(x)=x, ("N", None) for -UN.
Macros: TypeAlias = tuple[tuple[str, str | None], ...]
# Values for macros that nobody has stated, sorted by name. None means undefined.
Assumptions: TypeAlias = tuple[tuple[str, int | None], ...]


class Link(StrEnum):
    SHARED = "shared"
    PIE = "pie"
    EXE = "exe"

    @property
    def product(self) -> str:
        """What this link makes, for messages."""
        return {"shared": "a shared library", "pie": "a PIE", "exe": "a fixed-address program"}[self.value]


class CodeModel(StrEnum):
    SMALL = "small"
    KERNEL = "kernel"
    MEDIUM = "medium"
    LARGE = "large"


@dataclass(frozen=True)
class SearchPath:
    """Where `#include` looks, in the compiler's order. Folders are absolute."""

    quoted: tuple[str, ...] = ()
    user: tuple[str, ...] = ()
    system: tuple[str, ...] = ()
    standard: bool = True  # False under -nostdinc
    root: str = ""  # from --sysroot: the standard folders lie under it
    after: tuple[str, ...] = ()  # system folders that follow the standard ones
    looks_beside: bool = True  # in the includer's own folder; False under -I-
    forced: tuple[str, ...] = ()  # files given with -imacros, and then those with -include
    # With no compile database: the top of the tree, and the folders in it that look like include folders.
    tree: str | None = None
    guessed: tuple[str, ...] = ()


class Seems(Enum):
    """What the build files suggest, where no command is recorded."""

    BUILT = auto()  # there are some
    NOT_FOR_I386 = auto()
    SYMBOLIC = auto()
    HIDDEN_BY_DEFAULT = auto()
    FREESTANDING = auto()
    PROGRAM = auto()
    PLAIN_PROGRAM = auto()  # no flag asks for PIC
    FIXED_ADDRESS = auto()
    TEST_INPUT = auto()  # as assembly among tests mostly is
    FOR_WINDOWS = auto()


@dataclass(frozen=True)
class Build:
    """One way of compiling and linking a unit."""

    target: str
    link: Link = Link.SHARED
    # Which of "target" and "link" were guessed. A compile database states the target, but only hints at
    # the link. With "pic", even the need for PIC is a guess: the command leaves it to the compiler.
    assumed: frozenset[str] = frozenset()
    symbolic: bool = False
    local_symbols: tuple[str, ...] = ()  # globs for symbols that the link is known to keep local
    code_model: CodeModel = CodeModel.SMALL
    oldest_gcc: int = 4
    macros: Macros = ()
    assembler_constants: tuple[tuple[str, int], ...] = ()  # from --defsym
    search: SearchPath = SearchPath()
    language: str | None = None  # from -x or a C++ driver; otherwise the file's suffix decides
    configured: bool = False  # the flags come from a compile database
    compiler: Compiler = field(default_factory=Compiler)
    clang: bool = False
    optimised: bool | None = None
    frame_pointer: bool | None = None
    hidden_by_default: bool = False  # -fvisibility=hidden
    seems: frozenset[Seems] = frozenset()
    fixed_registers: tuple[str, ...] = ()  # from -ffixed-REG
    machine_flags: tuple[str, ...] = ()  # every -m flag, such as -masm=intel or -mno-red-zone

    @property
    def reported_assumptions(self) -> tuple[str, ...]:
        """For a finding's `assumed`. Doubt about PIC itself is told as a condition instead."""
        return tuple(sorted(self.assumed - {"pic"}))

    @property
    def needs_pic(self) -> bool:
        return self.link is not Link.EXE or not self.is_elf

    @property
    def is_elf(self) -> bool:
        return self.compiler.object_format is ObjectFormat.ELF

    def on(self, compiler: Compiler) -> "Build":
        """For that compiler's system. Some have no compiler but clang, and some no code but PIC."""
        object_format = compiler.object_format
        is_arm_windows = object_format is ObjectFormat.PE and self.target == "aarch64"
        only_clang = object_format is ObjectFormat.MACH_O or is_arm_windows or compiler.is_msvc
        return replace(
            self,
            compiler=compiler,
            clang=self.clang or only_clang or (compiler.is_android and not self.configured),
            assumed=self.assumed if object_format is ObjectFormat.ELF else self.assumed - {"pic"},
        )
