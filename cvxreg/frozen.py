"""Immutability for the objects that users hold."""

from functools import cached_property
from typing import Any

from .arithmetic.read_only import read_only
from .migrations import current_state


class Frozen:
    """An object whose attributes are each set once, in its constructor."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__ or hasattr(type(self), name):
            raise AttributeError(f"a {type(self).__name__} cannot be changed; make a new one")
        self.__dict__[name] = read_only(value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; make a new one")

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.__dict__.items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = current_state(type(self), state)
        self.__dict__.update({name: read_only(value) for name, value in state.items()})
