"""What earlier releases left out of the files and pickles that they stored.

Everything else is written for the current format alone. A dataclass needs no entry here, since the
default of a field serves for a pickle or a recipe that lacks it.
"""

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


def current_document(document: dict[str, Any]) -> dict[str, Any]:
    """A saved solution of any version, with the keys of the current one."""
    sections = (name for name in _KEYS if isinstance(document.get(name), dict))
    return document | {name: _KEYS[name] | document[name] for name in sections}


def current_state(kind: type, state: dict[str, Any]) -> dict[str, Any]:
    """A pickled object's attributes, with those that its class has gained since."""
    for base in kind.__mro__:
        state = _ATTRIBUTES.get(base.__name__, {}) | state
    return state
