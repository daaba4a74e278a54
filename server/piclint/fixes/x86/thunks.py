"""i386: fetches the GOT's address by a real call, which keeps the prediction of returns intact."""

import re

from piclint.fixes.editing.draft import Draft
from piclint.fixes.editing.respelling import styled
from piclint.fixes.editing.source import CannotEdit, blanked, branch_at, code_of, line_before, line_break
from piclint.model.assembly import Instruction, Item
from piclint.model.source import Span
from piclint.model.symbols import GOT_SYMBOL
from piclint.targets.x86.registers import sized_name

# The rest of a routine's last line, and the lines that close the routine.
_CLOSING = re.compile(
    r"[^\r\n]*(\s*?\n[ \t]*(\.size|\.cfi_|\.L\w*(end|FE)\w*:|\w*(END|SIZE)\w*\b|\.?endfunc)[^\r\n]*)*"
)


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
    if label and branch[: len(around := branch_at(label.text.origin_at(0).span))] == around:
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
    closing = _CLOSING.match(file.text, origin.outermost.start)
    end = closing.end() if closing else origin.outermost.end
    indent = blanked(line_before(file, origin.outermost.start)) or "\t"
    model = next((each for each in listing.instructions if "," in each.text.text), last)
    body = (indent + styled(each, model.text) for each in (f"movl (%esp), %{register}", "ret"))
    text = line_break(file, end).join(["", "", f"{name}:", *body])
    draft.change(Span(file, end, end), text, origin, harmless=True)
    return name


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
    is_conditional = re.search(r"\.(if|rep|irp)", code_of(place.file)) and not _is_outside_blocks(place)
    return branch[: len(branch_at(place))] == branch_at(place) and not is_conditional


def _is_outside_blocks(place: Span) -> bool:
    before = code_of(place.file)[: place.start]
    return len(re.findall(r"\.(?:if|rep|irp)\w*", before)) == len(re.findall(r"\.end(?:if|r)\b", before))
