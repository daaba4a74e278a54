"""i386: fetches the GOT's address by a real call, which keeps the prediction of returns intact."""

import re
from itertools import islice, takewhile

from piclint.analysis.site import Site, once_per_site
from piclint.fixes.editing.code_addresses import users_by_name
from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.respelling import styled
from piclint.fixes.editing.source import CannotEdit, blanked, branch_at, code_of, line_before, line_break
from piclint.model.assembly import Instruction, Item, Label
from piclint.model.source import Span
from piclint.model.symbols import GOT_SYMBOL
from piclint.targets.x86.registers import sized_name

_REST = r"(?://[^\r\n]*|/\*[\s\S]*?\*/|[^\r\n])*"  # of a line, and of any comment that starts on it
_LINE = re.compile(_REST)
# With the lines that close a routine.
_CLOSING = re.compile(
    rf"{_REST}(\s*?\n[ \t]*((?i:\.size|\.cfi_)|\.L\w*(end|FE)\w*:|\w*(END|SIZE)\w*\b|\.?endfunc){_REST})*"
)
# A directive after which a line may be assembled elsewhere or otherwise.
_UNSETTLING = re.compile(
    r"(?:^|[;:])[ \t]*(\.(?!size\b|type\b|cfi_|glob|hidden\b|weak\b|(?:p2|b)?align|endfunc)\w+\b(?!:))",
    re.MULTILINE | re.IGNORECASE,
)
_MACRO = re.compile(r"(?is)\.macro\s+([\w.$]+)(.*?)\.endm")


def fetch_got(draft: Draft, item: Item, family: str, keeps_flags: bool) -> list[str]:
    register = "%%" + sized_name(family, 4)
    call = f"call {_thunk(draft, item, register[2:])}"
    # The assembler counts from the instruction's start for `lea` too.
    return [
        call,
        f"leal {GOT_SYMBOL}({register}), {register}" if keeps_flags else f"addl ${GOT_SYMBOL}, {register}",
    ]


def _thunk(draft: Draft, user: Item, register: str) -> str:
    """One for each register serves all the file. It goes after the last routine."""
    listing, name = draft.site.listing, f".Lget_pc_{register}"
    own = user.text.origin_at(0).outermost
    branch = branch_at(own)
    label = listing.label(name, user)
    is_built = label and branch[: len(around := branch_at(label.text.origin_at(0).span))] == around
    if label and is_built and _can_serve(draft.site, label, user, register):
        return name
    file = draft.site.statement.origin.span.file
    last = _last_ending(draft, user, ()) or _last_ending(draft, user, branch)
    if last is None or own.file is not file:
        raise CannotEdit("the file has no place for a routine that fetches the PC")
    origin = last.text.origin_at(0)
    # Other routines may get theirs in the same round, in another branch or section.
    is_common = not branch_at(origin.outermost) and (last.section.name, last.modes) == (".text", frozenset())
    name += f"_{origin.outermost.place.line}" * (not is_common)
    name += f"_{file.text.count(name)}" * (name in file.text)
    end = _place_after(draft.site, last) or origin.outermost.end
    indent = blanked(line_before(file, origin.outermost.start)) or "\t"
    model = next((each for each in listing.instructions if "," in each.text.text), last)
    body = (indent + styled(each, model.text) for each in (f"movl (%esp), %{register}", "ret"))
    text = line_break(file, end).join(["", "", f"{name}:", *body])
    draft.change(Span(file, end, end), text, origin, harmless=True)
    return name


def _can_serve(site: Site, label: Label, user: Item, register: str) -> bool:
    """Whether a routine with a thunk's name is one, in a section that is linked whenever the user is."""
    start = site.listing.positions[label] + 1
    body = " ".join(each.text.text for each in site.listing.items[start : start + 2])
    is_thunk = re.fullmatch(rf"(?i)movl?\s*\(%esp\)\s*,\s*%{register} retl?", body) is not None
    return is_thunk and label.section.name in (".text", user.section.name) and label.modes == user.modes


def _place_after(site: Site, last: Instruction) -> int | None:
    """Where a new line would directly follow an instruction in its section, past what closes its routine."""
    span = last.text.origin_at(0).outermost
    matches = (each.match(span.file.text, span.end) for each in (_CLOSING, _LINE))
    return next((m.end() for m in matches if m and _is_inert(site, last, span._replace(end=m.end()))), None)


def _is_inert(site: Site, last: Instruction, span: Span) -> bool:
    """Whether the text from an instruction on holds no more bytes, way in or change of section."""

    def is_inside(place: Span) -> bool:
        return place.file is span.file and span.start <= place.start < span.end

    later = islice(site.listing.items, site.listing.positions[last] + 1, None)
    for item in takewhile(lambda each: is_inside(each.text.origin_at(0).outermost), later):
        is_named = isinstance(item, Label) and "global" in site.listing.attributes.get(item.name, ())
        if not isinstance(item, Label) or is_named or item.name.isdigit() or item.name in users_by_name(site):
            return False
    places, macros = _unsettling(site)
    return not any(map(is_inside, places)) and macros.isdisjoint(re.findall(r"[\w.$]+", span.text.lower()))


@once_per_site
def _unsettling(site: Site) -> tuple[list[Span], set[str]]:
    """Where such directives stand, and the assembler macros that switch sections."""
    template = site.statement.template
    places = [template.origin_at(each.start(1)).outermost for each in _UNSETTLING.finditer(template.text)]
    macros = (each for text in site.statement.texts for each in _MACRO.findall(text))
    return places, {
        name.lower() for name, body in macros if re.search(r"(?i)\.(data|bss|\w*section|previous)\b", body)
    }


def _last_ending(draft: Draft, user: Item, branch: tuple[Span, ...]) -> Instruction | None:
    backwards = reversed(draft.site.listing.instructions)
    return next((each for each in backwards if _can_precede(draft, each, user, branch)), None)


def _can_precede(draft: Draft, last: Instruction, user: Item, branch: tuple[Span, ...]) -> bool:
    """Whether control ends there, in the same section, and in every build that has the user."""
    place, listing = last.text.origin_at(0).outermost, draft.site.listing
    following = listing.items[listing.positions[last] + 1 :][:1]
    is_last_of_line = all(
        each.text.origin_at(0).outermost.place.line != place.place.line for each in following
    )
    is_end = last.mnemonic.startswith(("ret", "jmp")) and (last.section, last.modes) == (
        user.section,
        user.modes,
    )
    if not (is_end and is_last_of_line and place.file is draft.site.statement.origin.span.file):
        return False
    is_conditional = re.search(r"(?i)\.(if|rep|irp)", code_of(place.file)) and not _is_outside_blocks(place)
    is_in_branch = branch[: len(branch_at(place))] == branch_at(place) and not is_conditional
    return is_in_branch and _place_after(draft.site, last) is not None


def _is_outside_blocks(place: Span) -> bool:
    before = code_of(place.file)[: place.start].lower()
    return len(re.findall(r"\.(?:if|rep|irp)\w*", before)) == len(re.findall(r"\.end(?:if|r)\b", before))
