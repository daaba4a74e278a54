"""The macros that a repair defines, once. Outside ELF of their own width they add nothing."""

import re
from typing import NamedTuple

from piclint.analysis.nasm import Assembled
from piclint.fixes.editing.source import CannotEdit, line_break
from piclint.languages.nasm.blocks import blocks_of
from piclint.languages.nasm.reader import Inputs
from piclint.model.findings import Edit
from piclint.model.source import SourceFile, Span

_I386 = """\
; Position-independent code for 32-bit ELF. In other formats these macros add nothing.
;   PIC_BASE reg          points reg at the code, for each PIC_REL(symbol) that follows
;   PIC_BASE reg, symbol  points it at one of our symbols, and PIC_GOT at an external one
;   PIC_PUSH ... PIC_POP  is PIC_BASE with reg saved; offsets from esp are corrected in between
%ifnmacro PIC_BASE
%assign PIC_ELF32 0
%ifidn __OUTPUT_FORMAT__,elf
  %assign PIC_ELF32 1
%elifidn __OUTPUT_FORMAT__,elf32
  %assign PIC_ELF32 1
%endif

%if PIC_ELF32
  %define PIC_REL(symbol) PIC_ORIGIN + symbol
  %define PIC_RIP(symbol) PIC_ORIGIN + symbol
  %macro PIC_BASE 1-2
    %ifndef PIC_HAS_%1
      %define PIC_HAS_%1
      jmp short %%call
    ..@PIC_get_%1:
      mov %1, [esp]
      ret
    %%call:
    %endif
    call ..@PIC_get_%1
  %%pc:
    %xdefine PIC_ORIGIN (%1 - %%pc)
    %if %0 == 2
      lea %1, [PIC_REL(%2)]
      %xdefine PIC_ORIGIN (%1 - (%2))
    %endif
  %endmacro
  %macro PIC_GOT 2
    extern _GLOBAL_OFFSET_TABLE_
    PIC_BASE %1
    lea %1, [PIC_ORIGIN + $$ + _GLOBAL_OFFSET_TABLE_ wrt ..gotpc]
    mov %1, [%1 + %2 wrt ..got]
    %xdefine PIC_ORIGIN (%1 - %2)
  %endmacro
  %macro PIC_PUSH 1-2
    push %1
    %if %0 == 2
      PIC_BASE %1, %2
    %else
      PIC_BASE %1
    %endif
    %define esp Esp + 4 ; in a spelling that is not expanded again
    %define ESP Esp + 4
  %endmacro
  %macro PIC_POP 1
    %undef esp
    %undef ESP
    %undef PIC_ORIGIN
    pop %1
  %endmacro
%else
  %define PIC_REL(symbol) symbol
  %define PIC_RIP(symbol) rel symbol
  %macro PIC_BASE 1-2
  %endmacro
  %macro PIC_GOT 2
  %endmacro
  %macro PIC_PUSH 1-2
  %endmacro
  %macro PIC_POP 1
  %endmacro
%endif
%endif
"""

_X86_64 = """\
; Position-independent code for 64-bit ELF. In other formats these macros add nothing.
;   PIC64_BASE reg, symbol  points reg at a symbol of this module, for the PIC64_REL(symbol) that follow
;   PIC64_GOT reg, symbol   does the same for an external one
%ifnmacro PIC64_BASE
%ifidn __OUTPUT_FORMAT__,elf64
  %define PIC64_REL(symbol) PIC64_ORIGIN
  %define PIC64_PLT(function) function wrt ..plt
  %macro PIC64_BASE 2
    lea %1, [rel %2]
    %xdefine PIC64_ORIGIN %1
  %endmacro
  %macro PIC64_GOT 2
    mov %1, [rel %2 wrt ..got]
    %xdefine PIC64_ORIGIN %1
  %endmacro
%else
  %define PIC64_REL(symbol) symbol
  %define PIC64_PLT(function) function
  %macro PIC64_BASE 2
  %endmacro
  %macro PIC64_GOT 2
  %endmacro
%endif
%endif
"""

_NAMES = r"\b{}(REL|RIP|ORIGIN|BASE|GOT|PLT|PUSH|POP|ELF32|HAS_\w+)\b"
_REDEFINED = re.compile(
    r"(?m)^[ \t]*%(?:(?i:x?define)[ \t]+({0})|(?i:ix?define)[ \t]+((?i:{0})))(?![\w(])".format(
        "call|jmp|short|ret|mov|lea|push|pop"
    )
)
_OURS = re.compile(r"PIC(64)?_(BASE|GOT|PUSH|POP)")
# No other format takes these.
_ELF_ONLY = re.compile(r"(?i)wrt \.\.(plt|got\w*)|^global .*: (function|data|object)\b")
_OPENING_COMMENTS = re.compile(r"\ufeff?(?:[ \t]*(?:;[^\r\n]*)?(?:\r\n?|\n))*")


def redefined_word(inputs: Inputs) -> str | None:
    """One of the macros' own, which a `%define` would replace in them."""
    matches = (_REDEFINED.search(file.text) for file in inputs.files)
    return next((each[1] or each[2] for each in matches if each), None)


class Package(NamedTuple):
    prefix: str
    text: str

    def is_in(self, file: SourceFile) -> bool:
        return " ".join(self.text.split()) in " ".join(file.text.split())

    def clashes_with(self, file: SourceFile) -> bool:
        """Whether it gives one of the names another meaning."""
        own = r"(?im)^[ \t]*(%\w*(define|assign|macro)[ \t]+{0}|{0}[ \t]*(:|equ\b))"
        return bool(re.search(own.format(_NAMES.format(self.prefix)), file.text)) and not self.is_in(file)

    def is_named_in(self, file: SourceFile) -> bool:
        return re.search(_NAMES.format(self.prefix), re.sub(r";.*", "", file.text)) is not None


PACKAGES = {4: Package("PIC_", _I386), 8: Package("PIC64_", _X86_64)}  # by the size of a pointer


def is_ours(code: Assembled, position: int) -> bool:
    """Whether an earlier repair made the item."""
    expansions = code.reading.entries[position].expansions
    return bool(expansions) and _OURS.fullmatch(expansions[0].macro) is not None


def is_elf_only(inputs: Inputs) -> bool:
    """Going by the lines that every build reads."""
    lines = (
        " ".join(each.text for each in line.tokens) for line in blocks_of(inputs.main).lines if not line.word
    )
    return not any(_may_redefine(each) for each in inputs.files) and any(map(_ELF_ONLY.search, lines))


def _may_redefine(file: SourceFile) -> bool:
    return re.search(r"(?i)%\w+[ \t]+(global|wrt|function|data)\b", file.text) is not None


def definitions(code: Assembled, package: Package, tree: str) -> list[Edit]:
    """In the first file that is always included, since its siblings are likely to include that too."""
    inputs = code.reading.inputs
    if clash := next(filter(package.clashes_with, inputs.files), None):
        raise CannotEdit(f"`{_name_of(clash)}` has its own macros named `{package.prefix}...`")
    if any(map(package.is_in, inputs.files)):
        return []
    if user := next(filter(package.is_named_in, inputs.files), None):  # as in `%ifdef PIC_ELF32`
        raise CannotEdit(f"`{_name_of(user)}` has its own use for a name `{package.prefix}...`")
    file = _shared_file(code, tree)
    if file is None:
        at = match.end() if (match := _OPENING_COMMENTS.match(inputs.main.text)) else 0
        file, text = inputs.main, package.text + "\n"
    else:
        at, text = len(file.text), "\n" * (1 + (not file.text.endswith(("\n", "\r")))) + package.text
    return [Edit.of(Span(file, at, at), text.replace("\n", line_break(file, max(at - 2, 0))))]


def _shared_file(code: Assembled, tree: str) -> SourceFile | None:
    """It lies in the tree, is not made by the build, and comes before any code."""
    inputs, top = code.reading.inputs, blocks_of(code.reading.inputs.main)
    for line, end in zip(top.lines, code.reading.runs[top][0].bounds[1:], strict=False):
        file = inputs.includes.get(line.tokens[-1].text[1:-1]) if line.word == "include" else None
        if end:
            break
        if file and file.path.startswith(tree.rstrip("/") + "/") and not _seems_generated(file):
            return file
    return None


def _seems_generated(file: SourceFile) -> bool:
    says_so = re.search(r"(?i)generated|do not (edit|modify)", file.text[:1000]) is not None
    return says_so or "config" in _name_of(file).lower()


def _name_of(file: SourceFile) -> str:
    return file.path.rpartition("/")[2]
