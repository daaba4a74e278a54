"""What would make room in this file, cheapest first."""

import re
from collections.abc import Iterator

from piclint.binary.reach.sections import has_large_twin
from piclint.model.layout import Content, Section
from piclint.model.reach import (
    LARGE_DATA_THRESHOLD,
    WINDOW,
    Addressing,
    Advice,
    Culprit,
    Pair,
    Reach,
    size_text,
)

THRESHOLDS = (LARGE_DATA_THRESHOLD, 16384, 4096, 1024, 256, 64)
# With more room than this, and no budget broken, a file needs no advice.
AMPLE = WINDOW * 3 // 4
# A section name that a linker script takes without quotes.
PLAIN_NAME = re.compile(r"[\w.]+", re.ASCII)
KEEP_GOT_LOADS = Advice(
    "no-relax",
    "keep the GOT loads that the linker made direct: link with -Wl,--no-relax, using GNU ld, lld or mold",
    "one more load for each access; only code compiled with -fPIC has such loads",
    link_flags=("-Wl,--no-relax",),
)


def advise(reach: Reach, budget: int) -> list[Advice]:
    """One set of remedies for each culprit. A thread-local block has its limit's help instead."""
    pairs = [
        pair for pair in reach.pairs if pair.title in reach.culprits and pair.headroom < max(AMPLE, budget)
    ]
    pairs = [pair for pair in pairs if pair.addressing is not Addressing.THREAD]
    if not pairs:
        return []
    advice = [item for pair in pairs for item in _remedies(reach, pair, budget)]
    overflows = [field for pair in pairs for field in pair.overflows]
    if overflows and all(field.relaxed for field in overflows):
        advice.insert(0, KEEP_GOT_LOADS)
    return [*dict.fromkeys(advice), _large_model(reach)]


def _remedies(reach: Reach, pair: Pair, budget: int) -> Iterator[Advice]:
    culprit = reach.culprits[pair.title]
    section = culprit.stretch.section
    if culprit.stretch.empty:
        yield _close_gap(culprit)
        return
    if pair is reach.pairs[0]:
        yield from _medium_model(reach, pair, culprit, budget)
    if culprit.symbol and section.name == ".bss":
        action = f"allocate `{culprit.symbol.name}` at run time, with calloc or mmap"
        yield Advice("allocate", action, "a change to the source, and one more load for each access")
    if section.content is not Content.CODE and not has_large_twin(section.name):
        yield from _move(reach, section)
    yield _split(culprit)


def _close_gap(culprit: Culprit) -> Advice:
    section = culprit.stretch.section
    action = (
        f"place {section.name} next to the other sections: remove its address ({section.address:#x}) "
        "from the linker script or the --section-start option"
    )
    return Advice("close-gap", action, "none, unless something needs it at that address")


def _medium_model(reach: Reach, pair: Pair, culprit: Culprit, budget: int) -> Iterator[Advice]:
    sizes = reach.census.variable_sizes
    moved = {limit: sum(size * n for size, n in sizes.items() if size > limit) for limit in THRESHOLDS}
    most = max(moved.values())
    if most * 4 >= pair.span.size > 0:
        # The highest threshold that does most of the job, since each variable moved is slower to reach.
        needed = max(most // 2, min(most, max(budget, WINDOW // 8) - pair.headroom))
        threshold = next(limit for limit in THRESHOLDS if moved[limit] >= needed)
        room = pair.headroom + min(moved[threshold], pair.span.size)
        effect = (
            f"moves {size_text(moved[threshold])} of variables over {threshold:,} bytes to large sections, "
            f"and leaves about {size_text(abs(room))}{' still too much' if room < 0 else ''}"
        )
    elif has_large_twin(culprit.stretch.section.name):  # no symbols tell the sizes
        threshold = LARGE_DATA_THRESHOLD
        effect = (
            f"moves variables over {threshold:,} bytes to large sections; -mlarge-data-threshold lowers that"
        )
    else:
        return
    flags = ["-mcmodel=medium"]
    if threshold != LARGE_DATA_THRESHOLD:
        flags.append(f"-mlarge-data-threshold={threshold}")
    yield Advice(
        "medium-model",
        f"compile with {' '.join(flags)}, which {effect}",
        "an instruction or two more to reach those variables; every file that defines or uses one needs "
        "the same flags, and code must still fit in 2 GiB",
        compile_flags=tuple(flags),
    )


def _move(reach: Reach, section: Section) -> Iterator[Advice]:
    name = section.name
    unwinding = name in (".eh_frame", ".eh_frame_hdr", ".gcc_except_table")
    if unwinding or not PLAIN_NAME.fullmatch(name) or not reach.layout.named(".bss"):
        return
    yield Advice(
        "move-section",
        f"move {name} behind the code and data: link with -Wl,-T,move.ld, where move.ld holds this",
        "none at run time; needs GNU ld or lld, and 64-bit pointers to whatever lies past 2 GiB",
        link_flags=("-Wl,-T,move.ld",),
        linker_script=f"SECTIONS {{ {name} : {{ *({name} {name}.*) }} }} INSERT AFTER .bss;",
    )


def _split(culprit: Culprit) -> Advice:
    if culprit.input:
        part = culprit.input
    elif culprit.symbol:
        part = f"`{culprit.symbol.name}`"
    else:
        part = f"some of the inputs that fill {culprit.stretch.section.name}"
    return Advice(
        "split",
        f"move {part} to a shared library, which has 2 GiB of its own",
        "one more file to ship, and access through the GOT and PLT; compile the users of its data with "
        "-fPIC, or a copy relocation brings the data back",
    )


def _large_model(reach: Reach) -> Advice:
    far_code = any(
        pair.headroom < 0 and pair.source.name.startswith(".eh_frame") and pair.target.content is Content.CODE
        for pair in reach.pairs
    )
    # A map does not say whether the section past a gap holds code.
    far_code |= reach.kind == "map" and any(culprit.stretch.empty for culprit in reach.culprits.values())
    cost = (
        "a call grows from 5 to 12 bytes and takes a register; it leaves unsolved the start-up files and "
        "static libraries built for the small model, .eh_frame_hdr, TLS offsets and 32-bit DWARF"
    )
    if not far_code:
        return Advice("large-model", "compile everything with -mcmodel=large", cost, ("-mcmodel=large",))
    return Advice(
        "large-model",
        "compile everything with -mcmodel=large -fno-dwarf2-cfi-asm (clang needs only the first), "
        "and link with -Wl,--no-eh-frame-hdr",
        f"{cost}; without that table, C++ exceptions and backtraces stop working in this file",
        ("-mcmodel=large", "-fno-dwarf2-cfi-asm"),
        ("-Wl,--no-eh-frame-hdr",),
    )
