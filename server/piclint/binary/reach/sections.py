"""What a section holds: by its flags, or by its name, which is all that a linker map gives."""

import re

from piclint.binary.elf import layout as elf
from piclint.binary.elf.image import Image, SectionHeader
from piclint.model.layout import Content, Section

SHF_X86_64_LARGE = 0x10000000

_CONTENTS = {
    Content.CODE: r"\.(l?text|init|fini|i?plt)",
    Content.THREAD: r"\.t(data|bss)",
    Content.CONSTANTS: r"\.l?rodata",
    Content.OTHER: (
        r"\.(interp|note|hash|gnu\.hash|gnu\.version\w*|dyn(sym|str)|rel[ar]?|relro_padding|sframe"
        r"|eh_frame(_hdr)?|gcc_except_table|nv_fatbin|hip_fatbin)|__nv_relfatbin"
    ),
}
_PATTERNS = {content: re.compile(rf"({names})(\.|$)") for content, names in _CONTENTS.items()}
_LARGE = re.compile(r"\.l(text|rodata|data|bss)(\.|$)")
_MOVABLE = re.compile(r"\.(rodata|data|bss)(\.|$)")


def describe(image: Image, header: SectionHeader) -> Section | None:
    """None for a section that is not loaded."""
    if not header.flags & elf.SHF_ALLOC:
        return None
    name = image.section_name(header)
    if header.flags & elf.SHF_TLS:
        content = Content.THREAD
    elif header.flags & elf.SHF_EXECINSTR:
        content = Content.CODE
    elif content_of(name) is Content.OTHER:
        content = Content.OTHER
    else:
        content = Content.DATA if header.flags & elf.SHF_WRITE else Content.CONSTANTS
    large = bool(header.flags & SHF_X86_64_LARGE) or is_large(name)
    return Section(name, header.address, header.size, content, large)


def content_of(name: str) -> Content:
    return next((content for content, pattern in _PATTERNS.items() if pattern.match(name)), Content.DATA)


def is_large(name: str) -> bool:
    return _LARGE.match(name) is not None


def has_large_twin(name: str) -> bool:
    """Whether the medium model moves large variables out of this section."""
    return _MOVABLE.match(name) is not None
