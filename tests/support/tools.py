"""The real compilers and linkers that piclint's verdicts are tested against."""

import os
import shutil
import subprocess

import pytest

TRIPLETS = {
    "i386": "i686-linux-gnu",
    "x86-64": "x86_64-linux-gnu",
    "aarch64": "aarch64-linux-gnu",
    "arm": "arm-linux-gnueabihf",
    "riscv64": "riscv64-linux-gnu",
}


def need(tool):
    """The tool's path. Without it a contributor's test is skipped by name, and CI's fails."""
    path = shutil.which(tool)
    if path is None:
        if os.environ.get("CI") == "true":
            pytest.fail(f"{tool} is not installed")
        pytest.skip(f"{tool} is not installed")
    return path


def compiler(name, target):
    """The command that runs `gcc`, `g++` or `clang` for a target."""
    if name == "clang":
        need(f"{TRIPLETS[target]}-gcc")  # clang borrows its headers and libraries
        return [need("clang-19"), f"--target={TRIPLETS[target]}"]
    return [need(f"{TRIPLETS[target]}-{name}")]


def emulator(target):
    """The words in front of a program that is built for a target."""
    return [] if target == "x86-64" else [need(f"qemu-{target}"), "-L", f"/usr/{TRIPLETS[target]}"]


def run(*command, cwd=None, check=True, **options):
    result = subprocess.run(
        [str(word) for word in command], cwd=cwd, capture_output=True, text=True, errors="replace", **options
    )
    assert not check or result.returncode == 0, f"{command} failed:\n{result.stdout}{result.stderr}"
    return result
