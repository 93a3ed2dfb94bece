"""Say which mistake gave a wrong answer.

`stationarity` measures which optimality conditions the answer breaks, and `optimality` puts that
in words. `search` then tries explanations, the simplest first: a slip in `reporting`, a wrong
`strength` of the penalty, or one of the `faults`, each tested as a `hypothesis`. `slips` does the
same for a descent loop, and `hints` says what is left to say. All of this comes after the verdict,
and may import `measure/`.
"""

from .findings import Diagnosis

__all__ = ["Diagnosis"]
