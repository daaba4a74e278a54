"""The predefined macros that follow from x86's flags."""

import re

from piclint.model.build import Build, CodeModel
from piclint.model.compiler import last_of, value_of
from piclint.model.predefined import Predefined
from piclint.targets.features import Features

_NEEDS = {
    **dict.fromkeys(["mmx", "sse", "fxsr", "xsave", "popcnt", "crc32", "lzcnt", "bmi", "bmi2", "adx"], ""),
    **dict.fromkeys(["movbe", "rdrnd", "rdseed", "rtm", "fsgsbase", "prfchw", "cx16", "sahf", "tbm"], ""),
    **dict.fromkeys(["shstk", "clflushopt", "clwb"], ""),
    **{"sse2": "sse", "sse3": "sse2", "ssse3": "sse3", "sse4.1": "ssse3", "sse4.2": "sse4.1"},
    **{"sse4a": "sse3", "avx": "sse4.2 ?xsave", "fma4": "avx sse4a", "xop": "fma4", "avxvnni": "avx2"},
    **dict.fromkeys(["avx2", "fma", "f16c"], "avx"),
    **dict.fromkeys(["aes", "pclmul", "sha"], "sse2"),
    **dict.fromkeys(["xsaveopt", "xsavec", "xsaves"], "xsave"),
    **{"gfni": "?sse2", "vaes": "?aes ?avx2", "vpclmulqdq": "?pclmul ?avx", "avx512f": "avx2 ?fma ?f16c"},
    **{f"avx512{name}": "avx512f" for name in ("cd", "dq", "bw", "vl", "ifma", "vnni", "vpopcntdq")},
    **dict.fromkeys(["avx512vbmi", "avx512bf16"], "avx512bw"),
    **dict.fromkeys(["avx512vbmi2", "avx512bitalg"], "avx512f ?avx512bw"),
}
# Each comes with another at the very end, unless a flag speaks of it.
_COMES_WITH = {"mmx": "sse", "popcnt": "sse4.2", "crc32": "sse4.2", "xsave": "avx"}
_SYNONYMS = {"sse4": "sse4.2", "no-sse4": "no-sse4.1", "general-regs-only": "no-mmx no-sse no-80387"}

# The processor that each builds on, and what it adds.
_PROCESSORS = {
    **dict.fromkeys(["i386", "i486", "i586", "pentium", "i686", "pentiumpro"], ("", "")),
    "pentium-mmx": ("", "mmx"),
    "pentium2": ("", "mmx fxsr"),
    "pentium3": ("pentium2", "sse"),
    **dict.fromkeys(["pentium-m", "pentium4", "x86-64"], ("pentium3", "sse2")),
    "prescott": ("x86-64", "sse3"),
    "nocona": ("prescott", "cx16"),
    "core2": ("nocona", "ssse3 sahf"),
    **dict.fromkeys(["atom", "bonnell"], ("core2", "movbe")),
    **dict.fromkeys(["nehalem", "corei7", "x86-64-v2"], ("core2", "sse4.2 popcnt crc32")),
    "x86-64-v3": ("x86-64-v2", "avx2 bmi bmi2 f16c fma lzcnt movbe xsave"),
    "x86-64-v4": ("x86-64-v3", "avx512bw avx512cd avx512dq avx512vl"),
    "westmere": ("nehalem", "pclmul ?aes"),
    "silvermont": ("westmere", "movbe prfchw rdrnd"),
    **dict.fromkeys(["sandybridge", "corei7-avx"], ("westmere", "avx xsaveopt")),
    **dict.fromkeys(["ivybridge", "core-avx-i"], ("sandybridge", "f16c fsgsbase rdrnd")),
    **dict.fromkeys(["haswell", "core-avx2"], ("ivybridge", "avx2 bmi bmi2 fma lzcnt movbe")),
    "broadwell": ("haswell", "adx prfchw rdseed"),
    "skylake": ("broadwell", "aes clflushopt xsavec xsaves"),
    "skylake-avx512": ("skylake", "avx512bw avx512cd avx512dq avx512vl clwb"),
    "znver1": ("skylake", "sha sse4a"),
    "znver2": ("znver1", "clwb"),
    "znver3": ("znver2", "vaes vpclmulqdq"),
}
_GENERATIONS = {"__i486": "i486", "__i586": "i586|pentium(-mmx)?", "__i686": "i686|pentium(pro|[23]|-m)"}

_PROCESSOR_MACROS = r"""__tune_\w+|__(i[4-6]86|pentium\w*|nocona|core\w+|atom\w*|bonnell|s[li][lm]\w*|k8|geode
    |goldmont\w*|tremont|nehalem|\w+(bridge|well|lake|rapids|forest)(_[a-z]\w*?)?|kn[lm]|k6\w*|athlon\w*
    |amdfam10|(b[dt]|zn)ver\d)(__)?"""
_OTHER_EXTENSIONS = r"""__((AVX|AMX|APX|EVEX|3dNOW|PREFETCH|MOVDIR|SHA|SM)\w+?|3dNOW|ABM|LWP|HLE|SGX|PKU
    |INVPCID|RDPID|RDPRU|CLZERO|MWAITX?|WBNOINVD|PCONFIG|PTWRITE|WAITPKG|CLDEMOTE|SERIALIZE|TSXLDTRK|UINTR
    |HRESET|ENQCMD|(WIDE)?KL|RAOINT|CMPCCXADD|USER_?MSR|MOVRS|EGPR|PUSH2POP2|PPX|NDD|CCMP|NF|CF|ZU)__"""
# These switch on no extension.
_NEUTRAL = re.compile(
    r"""32|64|16|no-.*|[\w-]+=.*|red-zone|stackrealign|omit-leaf-frame-pointer|(soft|hard)-float|80387|fentry
    |(record|nop)-mcount|retpoline.*|indirect-branch-.*|tls-direct-seg-refs|skip-rax-setup|vzeroupper|cld|rtd
    |align-.*|(accumulate-outgoing|push)-args|ms-bitfields|ieee-fp|long-double-\d+|musl|glibc|android|bionic""",
    re.VERBOSE,
)
_CONTROL_FLOW = {"branch": 1, "return": 2, "full": 3, "check": 8}


def predefine(macros: Predefined, build: Build, bits: int) -> None:
    stated = value_of(build.machine_flags, "-march=")
    processor = stated or _default_processor(build, bits)
    macros.define("__SEG_FS __SEG_GS")
    macros.doubt(_PROCESSOR_MACROS + r"|__(MMX_WITH_SSE|LONG_DOUBLE_\d+|code_model_\w+)__|__ATOMIC_HLE_\w+")
    for name, pattern in _GENERATIONS.items() if processor in _PROCESSORS else ():
        is_of_it = bits == 32 and re.fullmatch(pattern, processor) is not None
        macros.define_if(None if build.clang and bits == 32 else is_of_it, f"{name} {name}__")
    if stated:
        macros.doubt(_OTHER_EXTENSIONS)
    features = _of_processor(processor, build, bits)
    _apply_flags(features, macros, build)
    _define_features(features.state, macros, build, bits)
    _define_atomics(macros, processor, bits)
    _define_control_flow(macros, build)
    for model in CodeModel if bits == 64 else ():
        macros.define_if(model is build.code_model, f"__code_model_{model}__")


def _default_processor(build: Build, bits: int) -> str:
    """Empty where it depends on how the compiler was configured."""
    if bits == 64:
        return "x86-64"
    is_debians = build.compiler.is_gnu_linux and build.compiler.machine in ("", "i686", "x86_64")
    return "i686" if is_debians and not build.clang and "-m16" not in build.machine_flags else ""


def _of_processor(processor: str, build: Build, bits: int) -> Features:
    features = Features(_NEEDS)
    features.enable("mmx sse2 fxsr" if bits == 64 else "sahf")
    if not processor:
        features.enable("?mmx ?sse2 ?fxsr")
    elif processor not in _PROCESSORS:
        features.doubt_the_rest()
    while processor in _PROCESSORS:
        processor, added = _PROCESSORS[processor]
        features.enable(added)
    if build.clang and bits == 32 and features.state["sse2"] and not features.state["sse3"]:
        features.state["sse2"] = None  # Debian's clang takes it away
    if build.compiler.is_android:
        features.enable("sse4.2 cx16" if bits == 64 else "ssse3")
    return features


def _apply_flags(features: Features, macros: Predefined, build: Build) -> None:
    names = [name for flag in build.machine_flags for name in _SYNONYMS.get(flag[2:], flag[2:]).split()]
    for name in names:
        if name in _NEEDS:
            features.enable(name)
            macros.doubt(r"__EVEX\d+__")
        elif name.removeprefix("no-") in _NEEDS:
            features.disable(name.removeprefix("no-"))
        elif not _NEUTRAL.fullmatch(name) or name.startswith("apx"):
            features.doubt_the_rest()
            macros.doubt(f"{_OTHER_EXTENSIONS}|{re.escape(_macro(name))}")
    for name, source in _COMES_WITH.items():
        if f"no-{name}" not in names and features.state[source] is not False:
            features.enable(name if features.state[source] else f"?{name}")
    macros.define_if(None if {"soft-float", "no-80387"} & set(names) else False, "_SOFT_FLOAT")


def _macro(feature: str) -> str:
    return f"__{re.sub('[.-]', '_', feature.upper())}__"


def _define_features(state: dict[str, bool | None], macros: Predefined, build: Build, bits: int) -> None:
    special = {"sahf": "__LAHF_SAHF__", "cx16": "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_16"}
    for name, is_on in state.items():
        macros.define_if(is_on and (name != "cx16" or bits == 64), special.get(name) or _macro(name))
    unit = value_of(build.machine_flags, "-mfpmath=") or ("sse" if bits == 64 else "387")
    for name in ("sse", "sse2"):
        macros.define_if(state[name] if build.clang or unit != "387" else False, f"__{name.upper()}_MATH__")
    if last_of(build.machine_flags, "-m16"):
        macros.doubt("__SSE2?_MATH__")


def _define_atomics(macros: Predefined, processor: str, bits: int) -> None:
    for size in (1, 2, 4, 8):
        is_there = processor != "i386" and (size, processor) != (8, "i486")
        is_known = bits == 64 or processor in _PROCESSORS
        macros.define_if(is_there if is_known else None, f"__GCC_HAVE_SYNC_COMPARE_AND_SWAP_{size}")


def _define_control_flow(macros: Predefined, build: Build) -> None:
    given = [flag.partition("=")[2] or "full" for flag in build.compiler.flags if "cf-protection" in flag]
    level = _CONTROL_FLOW.get(given[-1], 0) if given else 0
    is_unclear = level == _CONTROL_FLOW["check"] if given else not build.compiler.is_gnu_linux
    macros.define_if(None if is_unclear else level, "__CET__", level)
