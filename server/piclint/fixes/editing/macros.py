"""What the macros in and around an edit may stand for in another build."""

import re
from collections.abc import Iterable, Iterator

from piclint.analysis.site import Site, once_per_site
from piclint.analysis.unit_text import Definition
from piclint.fixes.editing.source import code_of, definition_of, hosts
from piclint.model.source import Span
from piclint.model.traced import Expansion, Origin, Traced

REACH = 200  # characters

_WORD = re.compile(r"\b[A-Za-z_]\w*")
# What platforms put around a symbol's name, and an operand around its own.
_DECORATION = re.compile(r"\(%+rip\)|@\w+(\(%+\w+\))?|%\[|\]|__USER_LABEL_PREFIX__|\b_\b|[\s#\"(),.$]")
_OPERAND = re.compile(r"(?<!%)%[a-zA-Z]?\d")
_COUNT = re.compile(r"(?i)\.(?:rept|skip|space|fill|zero|nops)\b([^\n;]+)")
_QUOTES = re.compile(r"(?<!#)#(?!#)\s*\w")
_ASM = re.compile(r"\b_*asm_*\b")
_IN_TEMPLATE = re.compile(r"\b_*asm_*\b[\w\s\\]*\([^():]*$")
_IN_CALL = re.compile(r"\b(\w+)\s*\([^()]*$")
_IN_VALUE = re.compile(r'=[\w\s"{,]*$')
_STARTS_SUM = re.compile(r'[\s"]*[-+]')


def macros_in(site: Site, span: Span) -> list[str]:
    words = dict.fromkeys(_WORD.findall(code_of(span.file), span.start, span.end))
    return [word for word in words if site.text.definitions(word)]


def macros_beside(site: Site, text: Traced) -> list[str]:
    """Those on the lines that spell some text, or that use a macro which does."""
    spans = {span for end in (0, len(text.text) - 1) for span in text.origin_at(end).spans}
    return [
        name for span in sorted(spans, key=lambda span: span.start) for name in macros_in(site, _lines(span))
    ]


def _lines(span: Span) -> Span:
    text = span.file.text
    end = text.find("\n", span.end)
    return span._replace(start=text.rfind("\n", 0, span.start) + 1, end=len(text) if end < 0 else end)


def behind(site: Site, names: Iterable[str]) -> Iterator[tuple[str, Definition]]:
    """Every definition of these macros, and of those that they use."""
    queue = list(dict.fromkeys(names))
    for name in queue:
        for definition in site.text.definitions(name):
            yield name, definition
            words = _WORD.findall(re.sub(r'"(?:\\.|[^"\\])*"', " ", definition.body))
            queue += [
                w for w in dict.fromkeys(words) if w not in queue and w not in (definition.parameters or ())
            ]


def varies(site: Site, name: str) -> bool:
    """Not if one branch merely defines it anew."""
    definitions = site.text.definitions(name)
    is_chosen = len({(each.path, each.branch) for each in definitions}) > 1
    return (is_chosen and len({each.body for each in definitions}) > 1) or any(
        not each.path for each in definitions
    )


def varying(site: Site, names: Iterable[str]) -> Iterator[tuple[str, Definition]]:
    """All that may take the place of something else in another build."""
    changing = [name for name, _ in behind(site, names) if varies(site, name)]
    return behind(site, changing)


def can_be_dropped(site: Site, name: str, path: str) -> bool:
    """Whether new text may stand for a macro's use: it only decorates a name, or is the same in all builds.

    A header's constant may be a choice that `configure` made.
    """
    definitions = list(behind(site, [name]))
    is_fixed = all(not varies(site, n) and (each.parameters or each.path == path) for n, each in definitions)
    return is_fixed or only_decorates(site, name)


def only_decorates(site: Site, name: str) -> bool:
    return all(_only_decorates(site, each) for _, each in behind(site, [name]))


def may_add_suffix(site: Site, name: str) -> bool:
    """Such as `(%rip)`, or the bracket of an operand's name."""
    return any(re.search(r"[%@]", each.body) for _, each in behind(site, [name]))


def _only_decorates(site: Site, definition: Definition) -> bool:
    words = _WORD.findall(rest := _DECORATION.sub(" ", definition.body))
    used = [word for word in words if word in (definition.parameters or ())]
    is_plain = all(word in used or site.text.definitions(word) for word in words)
    return (
        is_plain
        and len(set(used)) == len(definition.parameters or ()) < 2
        and not _WORD.sub("", rest).strip()
    )


def may_add_to(site: Site, text: Traced) -> str | None:
    """A macro beside some text that is empty in one build, and in another adds to a name or its offset."""
    for name in macros_beside(site, text):
        definitions = site.text.definitions(name)
        if any(not each.body.strip('" ') for each in definitions):
            bodies = (each.body.strip('" ') for each in definitions if not _only_decorates(site, each))
            if any(_STARTS_SUM.match(body) or body.isidentifier() for body in bodies):
                return name
    return None


def may_name_operands(site: Site) -> str | None:
    """A macro of the template that has an operand's number in some build, and other text in another."""
    names = (name for name, each in _in_template(site) if _OPERAND.search(each.body))
    return next(names, None)


def may_hold_percent(site: Site) -> str | None:
    return next((name for name, each in _in_template(site) if "%" in each.body), None)


def _in_template(site: Site) -> Iterator[tuple[str, Definition]]:
    """Apart from the macros that make the whole statement."""
    hosts = {expansion.macro for expansion in site.statement.origin.expansions}
    used = (name for name in sorted(site.statement.macros - hosts) if varies(site, name))
    return behind(site, used)


def may_hold_code(site: Site, span: Span) -> bool:
    """Whether a macro there comes to other instructions or registers in another build."""
    bodies = (each.body for _, each in varying(site, macros_in(site, span)))
    return any(re.search(r"%(?!rip)[a-z]|(^|;)\s*[a-z]+(\s|;|$)", body, re.IGNORECASE) for body in bodies)


def varying_in(site: Site, text: Traced) -> str | None:
    """A macro without parameters that spells some of a text, and is something else in another build."""
    macros = dict.fromkeys(e.macro for at in range(len(text.text)) for e in text.origin_at(at).expansions)
    constants = (name for name in macros if all(d.parameters is None for d in site.text.definitions(name)))
    return next((name for name in constants if varies(site, name)), None)


@once_per_site
def open_register(site: Site) -> str | None:
    """A macro that stands for a register, and for whichever other the command line says."""
    for name in sorted(site.statement.macros):
        bodies = (each.body.strip('"%') for each in site.text.definitions(name) if not each.path)
        if any(map(site.target.processor.families, bodies)):
            return name
    return None


@once_per_site
def varying_count(site: Site) -> str | None:
    """A macro that says how much code or padding there is, and says otherwise in another build."""
    template = site.statement.template
    counts = (template.cut(*each.span(1)) for each in _COUNT.finditer(template.text))
    return next(filter(None, (varying_in(site, each) for each in counts)), None)


def quoting_macro(site: Site) -> str | None:
    """One that takes the statement as an argument, and may also make a string of it."""
    origin = site.statement.keyword.origin
    takers = [each.macro for each in origin.expansions if each.use.file is origin.span.file]
    is_argument = origin.inside is None
    quoting = (name for name, each in behind(site, takers * is_argument) if _QUOTES.search(each.body))
    return next(quoting, None)


def text_in_c(site: Site, edited: Iterable[Origin]) -> str | None:
    """A macro, or a parameter of one, that spells edited text which C also uses as a string."""
    makers = {each.macro: each for each in hosts(site.statement.keyword.origin)}
    for names in sorted({tuple(each.macro for each in hosts(origin)) for origin in edited}):
        for name in (name for name in names if name not in makers):
            if any(_is_for_c(site, each.before) for each in site.text.passages(name)):
                return name
        takers = (each for name, each in makers.items() if name not in names)
        if parameter := next((name for each in takers for name in _shared_parameters(site, each)), None):
            return parameter
    return None


def _shared_parameters(site: Site, expansion: Expansion) -> Iterator[str]:
    parameters, body = definition_of(expansion) or (None, "")
    for name in parameters or ():
        leads = [body[: each.start()] for each in re.finditer(rf"\b{name}\b", body)]
        if any(map(_IN_TEMPLATE.search, leads)) and any(_is_for_c(site, lead) for lead in leads):
            yield name


def _is_for_c(site: Site, before: str) -> bool:
    """Whether what follows goes to a function or a variable, or names a variable's register."""
    call = _IN_CALL.search(before)
    if call is None:
        return _IN_VALUE.search(before) is not None
    if _IN_TEMPLATE.search(before):
        return re.search(r"\bregister\b[^;]*$", before) is not None
    return not _ASM.search(before.rpartition(";")[2]) and not site.text.definitions(call[1])


@once_per_site
def varying_binding(site: Site) -> str | None:
    """A macro that names the register of a variable, and another one in another build."""
    for variable in (each for each in site.statement.variables.values() if each.register):
        file, _, end = variable.declaration
        label = Span(file, end, end + len(re.split(r"[;=,]", code_of(file)[end : end + REACH])[0]))
        for name, _ in varying(site, macros_in(site, label)):
            return name
    return None
