"""The predefined macros that follow from AArch64's triples and flags."""

import re

from piclint.model.build import Build
from piclint.model.compiler import value_of
from piclint.model.predefined import Predefined
from piclint.targets.arm.macros import is_big_endian
from piclint.targets.features import Features

_NEEDS = {
    **dict.fromkeys(["fp", "crc", "lse"], ""),
    **dict.fromkeys(["simd", "fp16"], "fp"),
    **dict.fromkeys(["rdma", "dotprod", "aes", "sha2", "i8mm"], "simd"),
    **{"sha3": "sha2", "sve": "fp16 ?simd", "sve2": "sve"},
}
_MACROS = {
    **{"simd": "__ARM_NEON", "crc": "__ARM_FEATURE_CRC32", "lse": "__ARM_FEATURE_ATOMICS"},
    **{"rdma": "__ARM_FEATURE_QRDMX", "i8mm": "__ARM_FEATURE_MATMUL_INT8"},
    **{name: f"__ARM_FEATURE_{name.upper()}" for name in ("dotprod", "aes", "sha2", "sha3", "sve", "sve2")},
    "fp16": "__ARM_FEATURE_FP16_SCALAR_ARITHMETIC",
}
# What each step of version 8 adds. Version 9.0 has all of 8.5, and so on.
_STEPS = {1: "crc lse rdma", 4: "dotprod ?fp16", 6: "i8mm"}
_VERSION = re.compile(r"armv([89])(?:\.(\d))?-?a")
_ALWAYS = "__ARM_FEATURE_CLZ __ARM_FEATURE_IDIV __ARM_ARCH_ISA_A64 __ARM_64BIT_STATE __ARM_PCS_AAPCS64"
_VARIABLE = r"""__ARM_(?!EABI__|32BIT|PCS(_VFP)?$|ARCH_([4-7]|ISA_(ARM|THUMB))|NEON__)\w+|__AARCH64_CMODEL_\w+
    |__HAVE_FUNCTION_MULTI_VERSIONING"""


def predefine(macros: Predefined, build: Build) -> None:
    flags = build.machine_flags
    macros.doubt(_VARIABLE)
    macros.define(f"{_ALWAYS} __GCC_HAVE_SYNC_COMPARE_AND_SWAP_8 __GCC_HAVE_SYNC_COMPARE_AND_SWAP_16")
    is_big = is_big_endian(build)
    macros.define_if(is_big, "__AARCH64EB__ __ARM_BIG_ENDIAN")
    macros.define_if(not is_big, "__AARCH64EL__")
    macros.define_if(is_big and None, "__AARCH_BIG_ENDIAN")
    for model in ("tiny", "small", "large"):
        macros.define_if(
            model == (value_of(flags, "-mcmodel=") or "small"), f"__AARCH64_CMODEL_{model.upper()}__"
        )
    name, *extensions = (value_of(flags, "-march=") or value_of(flags, "-mcpu=") or "armv8-a").split("+")
    version = _VERSION.fullmatch(name)
    if version:
        macros.define("__ARM_ARCH", version[1])
        macros.define("__ARM_ARCH_PROFILE", ord("A"))
    features = _features(version, extensions)
    if "-mgeneral-regs-only" in flags:
        features.disable("fp")
    _define_features(macros, features.state, "crypto" in extensions)
    _define_branch_protection(macros, build)


def _features(version: re.Match[str] | None, extensions: list[str]) -> Features:
    features = Features(_NEEDS)
    features.enable("simd")
    if version is None:
        features.doubt_the_rest()
    else:
        step = int(version[2] or 0) + 5 * (version[1] == "9")
        features.enable(" ".join(added for since, added in _STEPS.items() if step >= since))
        features.enable("sve2" if version[1] == "9" else "")
    given = {name for name, is_on in features.state.items() if is_on} - {"fp", "simd"}
    for name in extensions:
        if name in _NEEDS:
            features.enable(name)
        elif name == "crypto":
            features.enable("aes sha2 ?sha3")
        elif name.removeprefix("no") in _NEEDS:
            features.disable(name.removeprefix("no"))
        elif name == "nocrypto":
            features.disable("aes")
            features.disable("sha2")
        elif not name.startswith("no"):
            features.doubt_the_rest()
    # clang does not let go of all that a version brings.
    features.state |= {name: features.state[name] or None for name in given}
    return features


def _define_features(macros: Predefined, state: dict[str, bool | None], names_crypto: bool) -> None:
    for name, macro in _MACROS.items():
        macros.define_if(state[name], macro)
    macros.define_if(state["fp"], "__ARM_FP", 14)
    # Compilers differ in whether the two halves make the whole.
    macros.define_if(state["aes"] and state["sha2"] and (names_crypto or None), "__ARM_FEATURE_CRYPTO")


def _define_branch_protection(macros: Predefined, build: Build) -> None:
    stated = value_of(build.machine_flags, "-mbranch-protection=")
    is_older_way = value_of(build.machine_flags, "-msign-return-address=")
    if is_older_way or not (stated or build.compiler.is_gnu_linux):
        return
    kinds = {"bti", "pac-ret"} if stated == "standard" else set(stated.split("+"))
    macros.define_if("bti" in kinds, "__ARM_FEATURE_BTI_DEFAULT")
    key = (2 if "b-key" in kinds else 1) + 4 * ("leaf" in kinds)
    macros.define_if(None if "pc" in kinds else "pac-ret" in kinds, "__ARM_FEATURE_PAC_DEFAULT", key)
