"""Each macro that a real compiler predefines is either predicted rightly, or held to be unknown."""

import re

import pytest

from piclint.preprocessor.predefined import predefined
from piclint.project.flags import build_from
from support.tools import need, run

COMMON = """
    -O2 | -Os -fpic | -Ofast -fpie | -O2 -O0 -fPIC -fno-pie | -fno-pic -fPIE | -ansi | -std=gnu99 -pthread
    -std=c2x -ffreestanding | -std=iso9899:199409 -funsigned-char -fshort-wchar | -fgnu89-inline -fopenmp
    -ffast-math -fstack-protector-strong | -fno-math-errno -fno-signed-zeros | -ffast-math -fno-fast-math
    -fsanitize=address -fno-asynchronous-unwind-tables | -fsanitize=thread -fno-sanitize=all | -undef
    -xc++ | -xc++ -std=c++11 -fno-exceptions | -xc++ -ansi | -xc++ -std=gnu++2b
    -xassembler-with-cpp | -xassembler-with-cpp -std=c99
"""
X86 = """
    -mavx2 | -mavx2 -mno-sse4.1 | -mno-avx -mavx512vl | -mno-popcnt -msse4 | -mno-sse | -mgeneral-regs-only
    -mxop -maes -mbmi2 | -mvaes -mgfni | -mavx512vbmi2 -mno-fma | -mamx-tile | -mcx16 -mrtm -mshstk | -mpku
    -march=x86-64-v2 | -march=x86-64-v3 -mno-avx2 | -mno-bmi -march=x86-64-v4 | -march=core2 -mtune=haswell
    -march=nocona | -march=atom | -march=silvermont | -march=ivybridge | -march=skylake-avx512 | -march=znver3
    -march=native | -march=k8 | -march=alderlake | -fcf-protection | -fcf-protection=return -mno-red-zone
    -fno-pic -mcmodel=large | -fno-pic -mcmodel=kernel | -m32 | -m32 -m64 | -m16
    -m32 -march=i386 | -m32 -march=i486 | -m32 -march=pentium-mmx | -m32 -march=pentium3
    -m32 -march=pentium4 | -m32 -march=haswell | -m32 -msse2 -mfpmath=sse
"""
ARM = """
    -marm | -mthumb | -mthumb -marm | -mfpu=neon | -mfpu=neon-vfpv4 -mfloat-abi=softfp | -mfpu=vfpv4
    -mfloat-abi=soft -mfpu=neon | -mbig-endian | -march=armv8-a -mfpu=crypto-neon-fp-armv8 | -mcpu=cortex-a9
    -march=armv6 -mfpu=vfp -marm | -march=armv5te -mfloat-abi=soft -marm
    -march=armv4t -mfloat-abi=soft -mthumb
    -mcpu=cortex-a53 -mfpu=neon-fp-armv8 | -march=armv7ve -mfpu=neon
    -mcpu=cortex-m4 -mfpu=fpv4-sp-d16 | -mcpu=cortex-m0 -mfloat-abi=soft | -march=armv7-r -mfloat-abi=soft
"""
AARCH64 = """
    -mbig-endian | -march=armv8-a+crc+crypto | -march=armv8.1-a | -march=armv8.2-a+sve+dotprod
    -march=armv9-a
    -march=armv8.4-a+crypto | -march=armv8.6-a+nolse | -march=armv8-a+nosimd | -march=armv8.5-a+memtag
    -march=armv8-a+aes+sha2 | -mgeneral-regs-only | -mcpu=cortex-a72 | -mcpu=neoverse-n1+nocrypto
    -mbranch-protection=standard | -mbranch-protection=pac-ret+leaf+b-key | -fno-pic -mcmodel=tiny
"""
RISCV = """
    -march=rv64gcv | -march=rv64gc_zba_zbb | -march=rv64imac -mabi=lp64 | -march=rv64imafc -mabi=lp64f
    -march=rv64g_zbkb | -march=rv64i2p1_m2p0 -mabi=lp64 | -fno-pic -mcmodel=medany | -fPIC -mcmodel=medlow
"""
FLAGS = {
    "x86_64-linux-gnu": COMMON + X86,
    "i686-linux-gnu": "-msse2 | -march=i586",
    "arm-linux-gnueabihf": ARM,
    "aarch64-linux-gnu": AARCH64,
    "riscv64-linux-gnu": RISCV,
}
TRIPLES = """
    x86_64-linux-android24 i686-linux-android24 aarch64-linux-android30 armv7a-linux-androideabi21
    riscv64-linux-android35 x86_64-unknown-freebsd13.2 i386-unknown-freebsd aarch64-unknown-freebsd14
    x86_64-unknown-netbsd10.0 x86_64-unknown-openbsd aarch64-unknown-openbsd x86_64-unknown-dragonfly
    x86_64-pc-solaris2.11 x86_64-unknown-haiku x86_64-unknown-fuchsia i686-pc-hurd-gnu aarch64-linux-ohos
    x86_64-linux-musl x86_64-unknown-rtems x86_64-elf aarch64-none-elf riscv64-unknown-elf thumbv7em-none-eabi
    armv8a-unknown-linux-gnueabihf armv7-linux-gnueabihf armv6-linux-musleabihf arm-linux-gnueabi
    armeb-linux-gnueabi aarch64_be-linux-gnu thumbv8m.main-none-eabi
"""
COMMANDS = [
    f"{compiler} {flags}".strip()
    for triple, table in FLAGS.items()
    for compiler in (f"{triple}-gcc", f"clang-19 --target={triple}")
    for flags in dict.fromkeys(["", *map(str.strip, re.split(r"[|\n]", table))])
]
COMMANDS += [f"clang-19 --target={triple} -fPIC" for triple in TRIPLES.split()]
COMMANDS += [
    f"arm-linux-gnueabihf-gcc -march={name}" for name in ("armv7-a+fp", "armv7-a+simd", "armv8-a+simd")
]
# Text, and what -dM does not list.
NOT_COMPARED = {"__VERSION__", "__DATE__", "__TIME__", "__REGISTER_PREFIX__"}


def number(name, macros):
    value = macros.get(name)
    if value in macros:
        return number(value, macros)
    if value and value.startswith("'"):
        return ord(value[1])
    return int(value.rstrip("UL"), 0) if value and re.fullmatch(r"\d\w*", value) else value


def prediction(command):
    build = build_from([*command.split(), "a.c"], "/", "/a.c")
    return predefined(build, {"c++": "c++", "assembler-with-cpp": "assembly"}.get(build.language, "c"))


@pytest.mark.parametrize("command", COMMANDS)
def test_against_the_compiler(command):
    program, *flags = command.split()
    listing = run(need(program), "-xc", *flags, "-dM", "-E", "/dev/null").stdout
    real = dict(re.findall(r"^#define (\w+) ?(.*)", listing, re.MULTILINE))
    ours = prediction(command)
    names = (name for name in {*real, *ours.values} - NOT_COMPARED if not ours.is_unknown(name))
    pairs = {name: (number(name, ours.values), number(name, real)) for name in names}
    wrong = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
    assert not wrong, f"predicted, and real: {wrong}"


@pytest.mark.parametrize(
    ("command", "defined", "undefined"),
    [
        ("x86_64-linux-gnu-gcc", "__SSE2__ __gnu_linux__", "__AVX__ __CET__ __ANDROID__ __i686__"),
        ("x86_64-linux-gnu-gcc -mavx2 -fcf-protection", "__AVX2__ __SSSE3__ __CET__", "__FMA__ __BMI2__"),
        ("x86_64-linux-gnu-gcc -march=haswell -mno-fma", "__AVX2__ __BMI2__", "__FMA__ __AVX512F__"),
        ("clang --target=i686-linux-android24", "__ANDROID__ __ANDROID_API__ __SSSE3__", "__gnu_linux__"),
        ("x86_64-unknown-freebsd13.2-gcc", "__FreeBSD__ __unix__", "__linux__ __PIC__"),
        ("arm-linux-gnueabihf-gcc", "__thumb2__ __ARM_ARCH_7A__", "__ARM_NEON __ARMEB__"),
        ("arm-linux-gnueabihf-gcc -marm -mfpu=neon -mbig-endian", "__ARM_NEON __ARMEB__", "__thumb__"),
        ("aarch64-linux-gnu-gcc -march=armv8.2-a+sve", "__ARM_FEATURE_SVE __ARM_NEON", "__ARM_FEATURE_SVE2"),
        ("riscv64-linux-gnu-gcc -march=rv64gcv_zba", "__riscv_vector __riscv_zba", "__riscv_zbb"),
    ],
)
def test_the_usual_ones_are_not_left_unknown(command, defined, undefined):
    ours, names = prediction(command), f"{defined} {undefined}".split()
    assert not any(map(ours.is_unknown, names))
    assert [name for name in names if name in ours.values] == defined.split()
