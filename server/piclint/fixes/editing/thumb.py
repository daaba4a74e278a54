"""Whether ARM code may be built for a core that has only Thumb-1, and what such a core lacks."""

import re

from piclint.analysis.site import Site, once_per_site

_HAS_THUMB_2 = re.compile(r"armv(6t2|7|8(?!-m\.base)|9)|cortex-([ar]|m[347])")
_BEFORE_ARMV6 = re.compile(r"=(armv[45]|arm(7|9|10)|xscale)")
_ONLY_THUMB_2 = re.compile(r"it[te]*|tb[bh]|v\w+.*|.*\.w|ldrd|strd|[us]bfx|bf[ic]|clz|mla")


def suits_thumb_1(site: Site) -> bool:
    return not any(_ONLY_THUMB_2.fullmatch(each.mnemonic) for each in site.listing.instructions)


@once_per_site
def may_lack_wide_encodings(site: Site) -> bool:
    """Then the assembler has nothing to fall back on for a goal that is out of reach."""
    text = site.statement.template.text.lower()
    if not re.search(r"\.syntax\s+unified", text):
        return True
    cores = re.findall(r"\.(?:arch|cpu)\s+(\S+)", text) or _stated_cores(site)
    return _lack_thumb_2(cores) if cores else suits_thumb_1(site)


def may_lack_low_move(site: Site) -> bool:
    """Before ARMv6, unified syntax has no `mov` between low registers, and clang knows no other syntax."""
    if cores := _stated_cores(site):
        return "-mthumb" in site.build.machine_flags and any(map(_BEFORE_ARMV6.search, cores))
    return _asks_for_low(site)


def may_lack_high_registers(site: Site) -> bool:
    is_thumb_1 = _lack_thumb_2(_stated_cores(site)) and "-marm" not in site.build.machine_flags
    return is_thumb_1 or _asks_for_low(site)


def _stated_cores(site: Site) -> list[str]:
    return [flag for flag in site.build.machine_flags if flag.startswith(("-march=", "-mcpu="))]


def _lack_thumb_2(cores: list[str]) -> bool:
    return not all(map(_HAS_THUMB_2.search, cores))


def _asks_for_low(site: Site) -> bool:
    """Where no flag says, "l" shows that the code is meant for Thumb-1."""
    return any("l" in operand.constraint.text for operand in site.statement.operands)
