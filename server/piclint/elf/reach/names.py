"""What a section's name says about it. A linker map gives nothing else."""

import re

from piclint.model.layout import Content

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


def content_of(name: str) -> Content:
    return next((content for content, pattern in _PATTERNS.items() if pattern.match(name)), Content.DATA)


def is_large(name: str) -> bool:
    return _LARGE.match(name) is not None


def has_large_twin(name: str) -> bool:
    """Whether the medium model moves large variables out of this section."""
    return _MOVABLE.match(name) is not None
