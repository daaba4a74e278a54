"""How much of the stack an i386 function takes for its arguments, going by the text of a C declaration."""

import re

WORD = 4
UNBOUNDED = 2**32

_INNER = re.compile(r"\([^()]*\)")
_DOUBLE = re.compile(r"\blong\s+(\w+\s+)?long\b|\b(double|u?int64_t|[su]64)\b")
_SINGLE = re.compile(
    r"\b(char|short|int|long|signed|unsigned|float|_Bool|bool|enum|s?size_t|ptrdiff_t"
    r"|u?int(8|16|32|ptr)_t|[su](8|16|32))\b"
)
_LARGER = re.compile(r"\blong\s+double\b|\bdouble\s+long\b|_Complex|\bcomplex\b|vector_size")


def argument_bytes(after_name: str) -> int:
    """`UNBOUNDED` for `...`, a struct, a typedef, or a list that is cut short."""
    listed = after_name.lstrip().removeprefix("(")
    while (flat := _INNER.sub(lambda inner: " * " * ("*" in inner[0]), listed, count=1)) != listed:
        listed = flat
    parameters, closed, _ = listed.partition(")")
    if not closed:
        return UNBOUNDED
    return sum(_size(each) for each in parameters.split(",") if each.strip() not in ("", "void"))


def _size(parameter: str) -> int:
    if re.search(r"[*&\[]", parameter):
        return WORD
    if _LARGER.search(parameter):
        return UNBOUNDED
    return 2 * WORD if _DOUBLE.search(parameter) else WORD if _SINGLE.search(parameter) else UNBOUNDED
