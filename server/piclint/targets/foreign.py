"""Telling other machines' code from a target's own, by folder, macro or instruction."""

import re
from collections.abc import Iterable

# Architectures and systems, as folders and configuration macros name them. A supported target's own words
# take precedence, and its siblings' words count as foreign to it.
_FOREIGN_WORD = re.compile(
    r"aarch(32|64)|arm(32|64|el|hf|v\d\w*)?|neon|thumb2?|(ppc|powerpc)(32|64)?(le|el)?|altivec|mips\w*|riscv(32|64)?"
    r"|rv(32|64)|s390x?|sparc(32|64|v\d)?|loongarch(32|64)?|m68k|hppa|parisc|ia64|or1k|openrisc|microblaze"
    r"|xtensa|csky|hexagon|nios2|avr(32)?|bfin|blackfin|sh4|superh|wasm(32|64)?|x32|nanomips|msp430|e2k"
    r"|win(32|64)|windows|mingw(32|64)?|cygwin|msvc|darwin|macos|macosx|osx|os2"
)
# Everyday words too, so they count only after "arch" or "cpu".
_AMBIGUOUS_WORD = re.compile(r"alpha|sh|arc|power\d*|vax|tile|cris|um")

_MNEMONIC = re.compile(
    r"""(ld|st)r(s?[bhwd]|ex[bhd]?)?(eq|ne)?|(ld|st)[al]?x?[rp][bh]?|ldm\w*|stm\w*|ld(add|set|clr)\w*|cas\w*|swp\w*
    |adrp?|adrl|movk|movt|movz|mvn\w*|orr\w*|eor\w*|bic\w*|lsl\w*|lsr\w*|asr\w*|rsb\w*|sbc\w*|teq|tst|cmn|csel|cset
    |mrs|msr|mrc|mcr|mrrc|vmrs|vmsr|fmrx|fmxr|[di][sm]b|svc|swi|wf[ei]|sev|yield|bkpt|brk|udf|hint|it[te]*|clz|rbit
    |rev(16|32|sh)?|[su]mul\w+|[su]ml[as]\w+|[su]sat\w*|[su]xt\w+|[su]bfx|q(add|sub)\w*|pld|prfm|cbn?z|tbn?z|v\w+\.\w+
    |b|ba|bl|blx|bx|br|blr|bctrl?|b\.\w+|b(eq|ne|lt|le|gt|ge|hi|ls|cc|cs|mi|pl|dnz)[zul]?[+-]?|j|jr|jalr?
    |l[bhwd][zu]?|s[bhwd]|ll[da]?|sc|li|lis|la|lui|auipc|l[wd]arx|st[wd]cx\.|st[bhw]u?|mf\w+|mt\w+|mr|(lw|i)?sync|eieio
    |d?add?i[su]?|d?addu|d?subu|subf\w*|ori|andi\.?|xori|s[lr][lawd]i?|rl[wd]\w+|mulh\w*|mull[wd]|d?multu?|cntlz[wd]
    |cmp[lwd]+i|dcb\w+|move|ecall|ebreak|fence(\.i)?|csr\w+|amo\w+\.[\w.]+|(lr|sc)\.[\w.]+|rd(cycle|time)h?|mv
    |membar|ldstub|sethi|ta|rd|wr|lg|stg|lgr|lghi|csg?|bcr|stckf?|trapa?|[a-z]+\.[bwlsd]|f(abs|sqrt|madd|int)[sd]
    |fcvt[\w.]+|frint\w|fmadd|fmov|ld[lq]_[lu]|st[lq]_c|mb|wmb|rpcc|callsys|break|dbar|rdhwr""",
    re.VERBOSE,
)
_SYNTAX = re.compile(
    r"(?<![\w%.])([rxw]\d\d?|lr|sp|pc|[xw]zr)\b|\$(r?\d+|[astvf]\d|zero|sp|gp|ra)\s*,\s*\$|\(\$\w+\)"
    r"|%([rgoilfvda]\d+|sp|fp)\b|,[^,()]*,|@\w*\u27e6"
)


def is_foreign_word(word: str, after: str) -> bool:
    """Whether a folder, or a word of a macro's name, stands for a machine or system. `after` precedes it."""
    return bool(
        _FOREIGN_WORD.fullmatch(word) or (after in ("arch", "cpu") and _AMBIGUOUS_WORD.fullmatch(word))
    )


def any_foreign_word(words: Iterable[str]) -> bool:
    listed = list(words)
    return any(map(is_foreign_word, listed, ["", *listed]))


def looks_foreign(line: str) -> bool:
    """Whether a line that a target could not make sense of reads like some other machine's assembly."""
    mnemonic, *arguments = line.lower().split(None, 1) or [""]
    return bool(
        _MNEMONIC.fullmatch(mnemonic) or (mnemonic[:1].isalpha() and _SYNTAX.search("".join(arguments)))
    )
