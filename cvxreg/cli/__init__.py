"""The `cvxreg` command: flags in, and text, JSON or CSV out.

`app` parses the line, and runs one of the `commands/`. The flags that they share are declared in
`options`. `dataset` turns those into a loss, and `building` into a problem. This package may import
any other but `search`, and none imports it.
"""

from .app import main

__all__ = ["main"]
