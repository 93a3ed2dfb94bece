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

#: For each module that an earlier pickle may name, the one that now holds its contents.
_MOVED = {
    "result": "cvxpy_solution",
    "model.columns": "inputs.columns",
    "model.features": "inputs.features",
    "saving.verification": "verification.verify",
    "tables.recipe": "saving.recipe",
}
_RENAMED = {"_named": "named"}


class _FormerModule(ModuleType):
    """It imports its successor when a pickle asks, so that importing cvxreg stays quick."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # Tools that look through all the modules ask for such names.
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        successor = importlib.import_module(f"cvxreg.{_MOVED[self.__name__.partition('.')[2]]}")
        return getattr(successor, _RENAMED.get(name, name))


def register_former_modules() -> None:
    """Let `pickle` find what has moved."""
    sys.modules.update({f"cvxreg.{name}": _FormerModule(f"cvxreg.{name}") for name in _MOVED})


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
