"""Gathers piclint and the pure-Python packages that its server needs into dist/python."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

EXTENSION = Path(__file__).resolve().parent.parent
PROJECT = EXTENSION.parent
BUNDLE = EXTENSION / "dist" / "python"
ONLY_FOR_PACKAGES = ("backports.zstd", "rpmfile")  # `piclint elf` opens .deb and .rpm files with these
PORTABLE = ["--only-binary=:all:", "--implementation=py", "--platform=any", "--python-version=3.11"]

project = tomllib.loads((PROJECT / "pyproject.toml").read_text())
wanted = [each for each in project["project"]["dependencies"] if not each.startswith(ONLY_FOR_PACKAGES)]
shutil.rmtree(BUNDLE, ignore_errors=True)
install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", f"--target={BUNDLE}"]
subprocess.run([*install, *PORTABLE, *wanted], check=True)
shutil.rmtree(BUNDLE / "bin", ignore_errors=True)
for package in map(Path, project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]):
    shutil.copytree(PROJECT / package, BUNDLE / package.name, ignore=shutil.ignore_patterns("__pycache__"))
shutil.copy(PROJECT / "LICENSE", EXTENSION)
shutil.copytree(PROJECT / "docs/images", EXTENSION / "dist/images", dirs_exist_ok=True)
