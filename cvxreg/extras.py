"""Import an optional package, or say what to install."""

from importlib import import_module
from types import ModuleType

#: Where the name to install is not the name to import.
_PACKAGE_OF = {"sklearn": "scikit-learn", "dask": '"dask[array]"'}


def require(module: str, purpose: str) -> ModuleType:
    """Import `module`. `purpose` is the subject of the error's sentence, such as "Plotting"."""
    top = module.partition(".")[0]
    try:
        import_module(top)
    except ModuleNotFoundError as error:
        if error.name != top:
            raise  # It is installed but broken, and its own message says more.
        package = _PACKAGE_OF.get(top, top)
        raise ModuleNotFoundError(
            f"{purpose} needs a package that is not installed; run: pip install {package}", name=top
        ) from None
    return import_module(module)
