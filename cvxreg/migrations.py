"""How the files and pickles that earlier releases stored differ from today's.

Everything else is written for the current format alone. A dataclass needs no entry here, since the
default of a field serves for a pickle or a recipe that lacks it.
"""

import importlib
import sys
from types import ModuleType
from typing import Any

#: For each section of a saved solution, the keys that an earlier version may leave out.
_KEYS: dict[str, dict[str, Any]] = {
    "problem": {"parameters": {}, "coef_rows": []},
    "data": {"offset": False, "column_hashes": [], "deviations": []},
}

#: For each class, the attributes that an earlier pickle lacks.
_ATTRIBUTES: dict[str, dict[str, Any]] = {
    "Loss": {"_target_names": None, "is_named": True},
    "ConvexRegularizer": {"operator": None},
    "L2": {"_center": None},
    "L0": {"keep": ()},
    "GroupNorm": {"standardize": False, "_by_size": False},
    "Linear": {"_text": None},
}

#: The keys that a case lacks in version 1 of an exported suite.
_CASE_KEYS: dict[str, Any] = {
    **dict.fromkeys(("threshold", "quantile", "power", "groups", "group_budget")),
    **dict.fromkeys(("operator", "center", "A", "b", "form")),
    "group": 0.0,
}

#: For each module that an earlier pickle names, its classes and the modules that now hold them.
_MOVED: dict[str, dict[str, str]] = {"cvxreg.result": {"Result": "cvxreg.cvxpy_solution"}}


class _FormerModule(ModuleType):
    """It imports a class when a pickle asks for it, so that importing cvxreg stays quick."""

    def __getattr__(self, name: str) -> Any:
        if name not in _MOVED[self.__name__]:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_MOVED[self.__name__][name]), name)


def register_former_modules() -> None:
    """Let `pickle` find each class that has moved."""
    sys.modules.update({name: _FormerModule(name) for name in _MOVED})


def current_case(entry: dict[str, Any], version: int) -> dict[str, Any]:
    """A case in an exported suite of any version, with the keys of the current one."""
    return _CASE_KEYS | entry if version == 1 else entry


def current_document(document: dict[str, Any]) -> dict[str, Any]:
    """A saved solution of any version, with the keys of the current one."""
    sections = (name for name in _KEYS if isinstance(document.get(name), dict))
    return document | {name: _KEYS[name] | document[name] for name in sections}


def current_state(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    """A pickled object's attributes, with those that its class has gained since."""
    for base in kind.__mro__:
        state = _ATTRIBUTES.get(base.__name__, {}) | state
    return state
