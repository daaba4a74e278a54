"""Files in the user's cache folder. One that is damaged, or another version's, counts as none."""

import os
import pickle
import sys
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b
from importlib import resources
from typing import Any

from piclint.model.build import SearchPath
from piclint.model.installation import cache_folder
from piclint.model.source import encode
from piclint.preprocessor.includes import Includes
from piclint.project.files import DiskFiles, write_atomically
from piclint.targets import TARGETS

KEPT_FILES = 64  # of each kind
_DIGEST_BYTES = 16


class Store:
    def load(self, kind: str, key: object) -> Any:
        """None if there is nothing."""
        try:
            with open(_path(kind, key), "rb") as file:
                digest, payload = file.read(_DIGEST_BYTES), file.read()
        except OSError:
            return None
        return pickle.loads(payload) if digest == _digest(self._installation + payload) else None

    def save(self, kind: str, key: object, value: object) -> None:
        payload, folder = pickle.dumps(value), cache_folder(kind)
        with suppress(OSError):  # a cache that cannot be written costs only time
            os.makedirs(folder, mode=0o700, exist_ok=True)
            write_atomically(_path(kind, key), _digest(self._installation + payload) + payload)
            for stale in sorted(os.scandir(folder), key=os.path.getmtime)[:-KEPT_FILES]:
                os.unlink(stale)

    @cached_property
    def _installation(self) -> bytes:
        """Stands for piclint's own code, which may change under one version, and the system's headers."""
        packages = [str(resources.files(package)) for package in ("piclint", "piclint_grammars")]
        files = []
        for folder, inner, names in (entry for package in packages for entry in os.walk(package)):
            inner[:] = sorted(set(inner) - {"__pycache__"})
            files += [(name, os.stat(os.path.join(folder, name)).st_mtime_ns) for name in sorted(names)]
        headers = [Includes(DiskFiles(), SearchPath(), target).system_folders for target in TARGETS.values()]
        return encode(repr((sys.version, files, headers)))


def _path(kind: str, key: object) -> str:
    return os.path.join(cache_folder(kind), _digest(encode(repr(key))).hex())


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=_DIGEST_BYTES).digest()
