"""Dataclasses that are quick to define, since start-up pays for each of them.

`dataclass(frozen=True)` compiles six methods for a class, and these compile one. It is mypy that holds them
frozen, so instances are quicker to build too. Types that reach a caller of the API do not use them.
"""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type[Any])


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def mutable(cls: _Class) -> _Class:
    """An instance equals only itself."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` works one out
    _supply(cls, __repr__=_described)
    dataclass(repr=False, eq=False)(cls)
    return cls


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def frozen_by_identity(cls: _Class) -> _Class:
    """An instance equals only itself."""
    return mutable(cls)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: _Class) -> _Class:
    """Instances of one class are equal if their fields are."""
    key = attrgetter(*(each.name for each in fields(mutable(cls)) if each.compare))

    def equal(self: object, other: object) -> Any:
        return key(self) == key(other) if type(self) is type(other) else NotImplemented

    def hashed_once(self: Any) -> Any:
        if self._hash is None:
            self._hash = hash(key(self))
        return self._hash

    hashed = hashed_once if issubclass(cls, HashedOnce) else lambda self: hash(key(self))
    _supply(cls, __eq__=equal, __hash__=hashed)
    return cls


class HashedOnce:
    """For a `frozen` class whose instances are large, and are keys many times over."""

    _hash: int | None = None

    def __getstate__(self) -> dict[str, object]:
        """Another process hashes text differently."""
        return {name: value for name, value in vars(self).items() if name != "_hash"}


def _supply(cls: type, **methods: object) -> None:
    for name in methods.keys() - vars(cls).keys():
        setattr(cls, name, methods[name])


def _described(self: Any) -> str:
    parts = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(parts)})"
