"""`functools.cache` for the method of an object that is sent to worker processes."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class Remembering(dict[Key, Value]):
    def __init__(self, method: Callable[[Key], Value]) -> None:
        self._method = method

    def __call__(self, key: Key) -> Value:
        return self[key]

    def __missing__(self, key: Key) -> Value:
        return self.setdefault(key, self._method(key))

    def __reduce__(self) -> tuple[object, ...]:
        """A copy starts empty."""
        return Remembering, (self._method,)
