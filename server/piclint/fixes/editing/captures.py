"""New text is read like the user's own, so a macro that is named like an instruction would expand in it."""

import re
from collections.abc import Iterable, Iterator

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.respelling import Change
from piclint.model.statement import Form

# A mnemonic or directive; a register or modifier; the other words that repairs bring in.
_OWN_WORD = re.compile(
    r"""(?:^|[;:\n"]|\\[nt])[ \t]*(\.?[A-Za-z]\w*)(?=[\s;]|$)"""
    r"|[%@](\w+)|\b(pc|rip|got|got_lo12|lo12|GOT_PREL|_GLOBAL_OFFSET_TABLE_)\b"
)
_WORD = re.compile(r"\b[A-Za-z_]\w*")
_MACRO = re.compile(r"(?i)\.macro(?:\s|\\t)+([\w.]+)")


def capture_doubts(site: Site, changes: Iterable[Change]) -> Iterator[str]:
    for change in changes:
        old = set(re.findall(r"[\w.]+", change.span.text))
        for match in _OWN_WORD.finditer(change.text):
            word, is_called = match[match.lastindex or 0], change.text.startswith("(", match.end())
            is_macro = match[1] and word.lower() in _assembler_macros(site)
            if word not in old and (is_macro or _is_defined(site, word.lstrip("."), is_called)):
                yield f"the repair writes `{word}`, which is also the name of a macro"


def new_words(changes: Iterable[Change]) -> set[str]:
    return {
        word
        for each in changes
        for word in set(_WORD.findall(each.text)) - set(_WORD.findall(each.span.text))
    }


@once_per_site
def _assembler_macros(site: Site) -> set[str]:
    """In any branch, and in the unit's other statements."""
    statement = site.statement
    texts = [statement.origin.outermost.file.text, statement.template.text]
    texts += (each.text for each in (statement.includes or {}).values())
    return {name.lower() for text in texts for name in _MACRO.findall(text)}


def _is_defined(site: Site, word: str, is_called: bool) -> bool:
    """The preprocessor does not look into C's strings."""
    definitions = site.text.definitions(word) if site.statement.form is Form.FILE else ()
    return any(is_called or each.parameters is None for each in definitions if each.body != word)
