"""The text and the definitions that are no reason to read another variant."""

import re

from piclint.preprocessor.includes import HEADER_SUFFIXES
from piclint.preprocessor.macros import Macro
from piclint.preprocessor.parts import Arm, ScannedFile, once_per_file

# A definition that only aligns, or describes a frame or a symbol's size, changes no verdict.
_INERT = re.compile(
    r"""(?:\([\w, ]*\))?(?:\s|\\\n|;|"|\\[nt]|/\*.*?\*/
    |(?:\.(?:(?:b|p2)?align|cfi_\w+|size|(?:end)?func|fn(?:start|end))|ALIGN|endbr(?:32|64)|bti|(?:pac|aut)i[ab]sp)\b[^;"\n]*+)*+""",
    re.VERBOSE,
)
# Nor does text that only names the processor. A word before the directive is a macro that may disable it.
_NAMES_THE_PROCESSOR = re.compile(
    r"(?:\s*(?:[A-Z_]+[ \t]+)?\.(?:arch|arch_extension|object_arch|cpu|fpu|eabi_attribute)\b[^;\n]*+)++\s*"
)
# A header that serves C too has branches that no assembler could take.
_C = re.compile(
    r"""^[ \t]*(?:(?:typedef|extern|static|struct|enum|union|void|unsigned|char)\b|[{}]
    |[A-Za-z_][\w \t]*[ \t*]\w+[ \t]*\([^;()$%]*\)[ \t]*[;{])""",
    re.VERBOSE | re.MULTILINE,
)
_DIRECTIVE = re.compile(r"^[ \t]*\.[a-z]\w*+(?![ \t]*[=.\[])", re.MULTILINE)


def is_inert(macro: Macro) -> bool:
    return _INERT.fullmatch(macro.replacement) is not None


@once_per_file
def arms_with_assembly(file: ScannedFile) -> list[Arm | None]:
    """For a file that the assembler gets."""
    texts = [text for text in file.texts if not _NAMES_THE_PROCESSOR.fullmatch(text.code)]
    if file.path.endswith(HEADER_SUFFIXES) and any(_C.search(text.code) for text in texts):
        texts = [text for text in texts if _DIRECTIVE.search(text.code) and not _C.search(text.code)]
    return [text.arm for text in texts]
