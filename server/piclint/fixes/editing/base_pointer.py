"""clang keeps a further register where a frame is both over-aligned and of variable size."""

import re
from functools import lru_cache

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.functions import TYPE_NAME, declares_variable_bound, function_so_far
from piclint.fixes.editing.source import KEPT_FILES, code_of
from piclint.model.source import SourceFile
from piclint.model.statement import Body

_OVER_ALIGNED = re.compile(r"(?i)align|__m\d|vector")
_BOUND = r"(\s*\[[^]]*\])*\s*\[[^]]*\b(?!sizeof)[a-z]"
_VARIABLE_SIZE = re.compile(rf"alloca\b|{TYPE_NAME}[\s*]+\w+{_BOUND}")
# For a whole unit, where some `a * b[i]` would always pass for an array. A macro's body may start with one.
_DECLARED_SIZE = re.compile(
    rf"alloca\b|([;{{}}]|\bdefine\s+\w+\([^()]*\))[\s\\]*{TYPE_NAME}"
    rf"([\w\s*]{{0,80}}[\s*]|[\s*]\w[^;{{}}]{{0,200}},[\s*]*(?=\w+\[[^]]*\][;,]))\w+{_BOUND}"
)


def has_base_pointer(site: Site) -> bool:
    """The function may have such a frame, or be inlined into one."""
    is_own = has_variable_frame(site) and bool(_OVER_ALIGNED.search(_as_written(site) + _expanded(site)))
    return is_own or (may_join_variable_frame(site) and site.text.spells(_OVER_ALIGNED))


def may_join_variable_frame(site: Site) -> bool:
    return site.surroundings.may_be_inlined and site.text.spells(_DECLARED_SIZE)


@once_per_site
def has_variable_frame(site: Site) -> bool:
    """Whether the function may use `alloca`, or an array whose length is no constant."""
    function = site.statement.function
    if declares_variable_bound(site) or (function and _declares_size(function.body)):
        return True
    file = site.statement.origin.outermost.file
    return _may_vary(file) and _VARIABLE_SIZE.search(_as_written(site)) is not None


@lru_cache(maxsize=KEPT_FILES)  # macros can put thousands of statements in one function
def _declares_size(body: Body) -> bool:
    return _DECLARED_SIZE.search(_text_of(body)) is not None


@lru_cache(maxsize=KEPT_FILES)  # a generated file may have thousands of functions, and no brace in the margin
def _may_vary(file: SourceFile) -> bool:
    return _VARIABLE_SIZE.search(code_of(file)) is not None


def _as_written(site: Site) -> str:
    file, start, _ = site.statement.origin.outermost
    return function_so_far(site) + code_of(file)[start:].partition("\n}")[0]


def _expanded(site: Site) -> str:
    function = site.statement.function
    return _text_of(function.body) if function else ""


def _text_of(body: Body) -> str:
    return "{" + " ".join(body.words)
