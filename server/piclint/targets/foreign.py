"""Telling other machines' code from a target's own, by folder, macro or instruction."""

import re
from collections.abc import Iterable
from functools import cache

from piclint.model.assembly import Instruction

# Architectures and systems, as folders and configuration macros name them. A supported target's own words
# take precedence, and its siblings' words count as foreign to it.
_FOREIGN_WORD = re.compile(
    r"aarch(32|64)|arm(32|64|el|hf|v\d\w*)?|neon|thumb2?|(ppc|powerpc)(32|64)?(le|el)?|altivec|mips\w*|riscv(32|64)?"
    r"|rv(32|64)|s390x?|sparc(32|64|v\d)?|loongarch(32|64)?|m68k|cris|hppa|parisc|ia64|or1k|openrisc|microblaze"
    r"|xtensa|csky|hexagon|nios2|avr(32)?|bfin|blackfin|sh4|superh|wasm(32|64)?|x32|nanomips|msp430|e2k"
    r"|loongson\w*|vsx|lasx|tricore|frv|m32r|m88k|kvx|moxie|metag|lm32|nds32|c6x|tic6x|h8300|v850|mn10300"
    r"|sh64|nios|i960|tilegx|tilepro|unicore32|xstormy16|rl78|m32c|mcore|fr30|iq2000|sw_?64|m68hc11|vax"
    r"|win(32|64)|windows|mingw(32|64)?|cygwin|msvc|darwin|macos|macosx|osx|os2|riscos|amigaos4?|symbian|coff|macho|aout"
)
# Everyday words too, so they count only after "arch" or "cpu".
_AMBIGUOUS_WORD = re.compile(r"alpha|sh|arc|power\d*|tile|um|pa")

# Flags that only another machine's compiler takes.
_FOREIGN_FLAG = re.compile(
    r"-m(altivec|vsx|ips\d\w*|zarch|31|lsx|lasx|mcu=.*|abi=(elfv\d|o32|n32)|cpu=(power|ppc|ultrasparc|v9).*"
    r"|arch=(mips|loongarch|la\d|z\d|zEC|octeon).*)"
)

# Everyday instructions of each machine. The supported ones list theirs in full, but a line that does not
# parse cannot be looked up there. Each pattern is keyed by the words of the targets whose own it may be.
_MNEMONICS = {
    "arm aarch64": r"""(ld|st)r(s?[bhwd]|ex[bhd]?)?(eq|ne)?|(ld|st)[al]?x?[rp][bh]?|(ld|st)m\w*
        |ld(add|set|clr)\w*|cas\w*|swp\w*|adr[pl]?|mov[ktz]|(mvn|orr|eor|bic|ls[lr]|asr|rsb|sbc)\w*|teq
        |tst|cmn|csel|cset|mrs|msr|mrr?c|mcr|vmrs|vmsr|[di][sm]b|svc|swi|bkpt|brk|udf|hint
        |[su](mul|ml[as]|sat|xt|bf)\w*|pld|prfm|[ct]bn?z|v\w+\.\w+|fcvt\w+|fmov|bl?x|bl|b\.\w+""",
    "arm aarch64 riscv": r"b(eq|ne|lt|le|gt|ge)[zu]?",
    "riscv": r"""j|jr|jalr?|l[bhwd]u?|s[bhwd]|li|ll?a|lui|auipc|addi|ori|andi|xori|s[lr][la][iw]?|mv|move
        |csr\w+|(amo[a-z]+|lr|sc|f[a-z]+)\.[\w.]+""",
    "powerpc": r"""ba|bctrl?|bl[ar]l?|b(eq|ne|lt|le|gt|ge|dn?z|so|ns)(lr)?[+-]?|l[bhwd][za]u?x?|lis
        |l[wd]arx|mr|tw|st[wd]cx\.|st[bhwd]u?x?|m[ft]\w+|(lw|i|hw)?sync|eieio|addi[sc]|add[cez]e?|subf\w*
        |oris|s[lr]a?[wd]i?|rl[wd]\w+|mulh\w*|mull[wdi]|cntlz[wd]|cmpl?[wd]i?|dcb\w+|icbi
        |(l|st)(vx|xv\w+|f[sd]u?|[hwd]brx)|[a-z]+\.|xs[a-z]+[sd]p|xx\w+|f(abs|sqrt|madd)s|fmr|darn|fcti\w+
        |vperm|vn?cipher(last)?|vsbox|vpmsum[bhwd]|vshasigma[wd]""",
    "mips loongarch": r"""d?addi?u|daddi?|d?subu|dsub|d?multu?|ll[da]?|scd?|bal|[ls][wd]([lr]|[cx]{1,2}1)
        |[cd]?m?[ft]c[012]|ds[lr][la](v|32)?|dl[ai]|wsbh|rdhwr|la\.\w+|break|dbar|ibar|pref
        |[a-z]+\.([bhwdlsv]|[bhw]u|qb|ph|ps)(\.\w+)?""",
    "sparc": r"membar|ldstub|sethi|ta|rd|wr|ldu[bhw]|ldx|stx|save|restore|flushw",
    "s390": r"""l[al]?gf?r?|l[at]?rl?|stg|lg?hi|ag?hi|csg?|bcr|br(asl|cl?)?|basr|stckf?|ipm|ear
        |fi[edx]bra?|sq[edx]br|mvc
        |[es]fpc|m[as][ed]br""",
    "m68k": r"""move[acmpqs]?\.?[bwl]|move[cqs]|(tst|clr|addq|subq)\.?[bwl]|jb?(ra|sr)
        |jb(eq|ne|cc|cs|mi|pl|hi|ls)|db(ra|f)|b(tst|set|clr|chg)|bf(ffo|set|clr|chg|ext[su]|ins)|pflush\w*""",
    "others": r"""trapa?|rt[se]|jsr|b[rs]af|bsrf|bsr\.\w|l\.\w+|ld[lq]_[lu]|st[lq]_c|w?mb|rpcc|callsys|l[dw]cw
        |perr|(un)?pk[bwl]{2}|(min|max)[su][bw][48]|ld[lq]|st[lq]|swx|lwx|br[ak]?l?id?|rtsd|stc""",
}
_SYNTAX = {
    "x86": r"""%[re]?([abcd]x|[sd]i|[sb]p|ip)\b|%([abcd][lh]|[c-gs]s|st)\b|\b[xyz]?mm\d
        |\b[re]([abcd]x|[sd]i)\b|\bptr\b""",
    "arm": r"(?<![\w%.])r\d\d?\b|\bpc\b",
    "arm aarch64": r"\blr\b|[\[,]\s*#",
    "aarch64 riscv": r"(?<![\w%.])x\d\d?\b",
    "aarch64": r"(?<![\w%.])(w\d\d?|[xw]zr)\b",
    "arm aarch64 riscv": r"(?<![\w%.])sp\b|,[^,()]*,(?![^(]*\))",
    "mips loongarch": r"\$(r\d+|f?[astvw]\d+|zero|sp|gp|ra)\b|\$f?\d+\s*,\s*[$\u27e6]|\(\$\w+\)",
    "others": r"%([rgoilfvda]\d+|sp|fp)\b|@[-(]?\w*\u27e6|@[-(]?r\d|@(ha|toc)\b",
}
_DIRECTIVES = {
    "x86": r"(intel|att)_syntax|code(16|32|64)",
    "arm": r"thumb(_func)?|arm|syntax|fpu|eabi_attribute|fnstart",
    "arm aarch64": r"ltorg|inst|arch\s+arm\w+|arch_extension",
    "riscv": r"option\s+(push|pop|arch|(no)?(rvc|relax))",
    "mips": r"set\s+(push|pop|mips\w+|(no)?(reorder|at|macro|mips16|micromips))(?!\s*,)|cp(load|setup)|ent",
    "others": r"machine(mode)?|abiversion|callinfo(?!\s*=)|localentry|register\s+%g\d",
    "wasm": r"functype|globaltype",
    "6502 8051 z80": r"(im|ex)port(zp)?\s+\w+|segment\s+\"\w+|area\s+\w+|endproc",
}
# Hexagon's `r0 = memw(r1)` would pass for an assignment, and PTX's `mov.u64` for ARM's.
_OTHER_NOTATION = re.compile(
    r"(?m)(?:^|;)[ \t{]*([%\w.]+[ \t]*=[ \t]*[a-z]\w*\(|[a-uw-z]\w*(\.\w+)*\.[usbf](16|32|64)\s)"
)
_X86_REGISTER = re.compile(r"%(?:[re](?:[abcd]x|[sd]i|[sbi]p)\b|[xyz]?mm\d)")  # no other machine has these
# x86 has these words too, but only with so many arguments. `jal` and `larl` merely look like x86's.
_X86_ARGUMENT_COUNTS = {
    **dict.fromkeys(["std", "stc", "sti", "cli", "clc"], (0,)),
    **dict.fromkeys(["push", "pop", "neg", "not", "str"], (1,)),
    **dict.fromkeys(["mov", "add", "sub", "cmp", "and"], (2,)),
    **dict.fromkeys(["jal", "larl"], ()),
}


def is_foreign_word(word: str, after: str) -> bool:
    """Whether a folder, or a word of a macro's name, stands for a machine or system. `after` precedes it."""
    return bool(
        _FOREIGN_WORD.fullmatch(word) or (after in ("arch", "cpu") and _AMBIGUOUS_WORD.fullmatch(word))
    )


def any_foreign_word(words: Iterable[str]) -> bool:
    listed = list(words)
    return any(map(is_foreign_word, listed, ["", *listed]))


def has_foreign_flag(flags: Iterable[str]) -> bool:
    return any(map(_FOREIGN_FLAG.fullmatch, flags))


def has_x86_register(line: str) -> bool:
    return '"' not in line and _X86_REGISTER.search(line) is not None


def has_foreign_operands(line: str, own_words: frozenset[str]) -> bool:
    mnemonic, *arguments = line.lower().split(None, 1) or [""]
    patterns = _patterns("syntax", own_words)
    return mnemonic[:1].isalpha() and any(pattern.search("".join(arguments)) for pattern in patterns)


def is_foreign_mnemonic(mnemonic: str, own_words: frozenset[str]) -> bool:
    return any(pattern.fullmatch(mnemonic) for pattern in _patterns("mnemonics", own_words))


def has_foreign_directive(template: str, own_words: frozenset[str]) -> bool:
    return "." in template and _foreign_directive(own_words).search(template) is not None


def has_other_notation(template: str) -> bool:
    return _OTHER_NOTATION.search(template) is not None


def is_homonym(instruction: Instruction, own_words: frozenset[str]) -> bool:
    """Whether what passes for an x86 instruction is another machine's, such as PowerPC's `std 3, 8(1)`."""
    counts = _X86_ARGUMENT_COUNTS.get(instruction.mnemonic) if "x86" in own_words else None
    return counts is not None and len(instruction.arguments) not in counts and "apx" not in instruction.modes


@cache
def _patterns(table: str, own_words: frozenset[str]) -> list[re.Pattern[str]]:
    """One for each machine, so that targets share the cost of compiling them."""
    return list(map(re.compile, _others(_SYNTAX if table == "syntax" else _MNEMONICS, own_words)))


@cache
def _foreign_directive(own_words: frozenset[str]) -> re.Pattern[str]:
    return re.compile(rf"(?m)(?:^|;)[ \t]*\.(?:{'|'.join(_others(_DIRECTIVES, own_words))})(?![\w.$:])")


def _others(table: dict[str, str], own_words: frozenset[str]) -> list[str]:
    return ["".join(text.split()) for words, text in table.items() if own_words.isdisjoint(words.split())]
