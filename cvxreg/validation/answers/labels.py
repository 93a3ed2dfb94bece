"""What a label says of the numbers that it stands over."""

from __future__ import annotations

import re

from ...inputs.names import Names, folded
from ...model.layout import Layout

#: How R, patsy and scikit-learn's transformers dress up a column's name.
_DRESS = re.compile(r"\b(?:(?:as\.)?factor|relevel)\(|\b[ciq]\(|\[t\.|\bnp\.")
_RAW_POWER = re.compile(r"poly\((.+?),.*raw ?= ?t\w*\)(\d+)")

_INTERCEPT = {"intercept", "intercepts", "icpt", "const", "constant", "cons", "bias"}
_COEFFICIENTS = re.compile(
    r"co?eff?s?|coeff?icients?|slopes?|weights?|param(eter)?s?|estimates?|solution|answer"
    r"|(theta|beta|θ|β|w)s?(hat|star|ridge|lasso|ols|gd|sgd)?"
)
#: Numbers that are printed beside an answer, and are no part of it.
_OTHER = re.compile(
    r"r?mse|mae|[rst]s[se]|r2|rsquared|squared|loss(es)?|cost|j|objective|err(or)?s?|score|accuracy"
    r"|dev(iance)?|[ab]ic|likelihood|norm|se|std|sd|sigma|variance|mean|residuals?|grad(ient)?s?"
    r"|pred(iction|icted)?s?|y|data|features|lam(bda)?|λ|alpha|rate|lr|step|tol(erance)?|epochs?|iter(ation)?s?"
    r"|time|elapsed|seed|n|rows|samples|df|shape|scaling|init(ial)?|start(ing)?|true|expected|zero"
)
_FINAL = {"final", "fitted", "learned", "learnt", "optimal", "estimated", "trained"}
_VALUE_TITLES = ("estimate", "coef", "coefficient", "coefficients", "value")
_NAME_TITLES = {"term", "name", "variable", "feature", "column", "predictor", "parameter"}


def words(label: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(label))


def _key(name: str) -> str:
    """Without the punctuation in which programs differ: I(x^2), sex[T.male], fixed.acidity."""
    name = folded(re.sub(r"^\w+?__", "", name))
    name = _RAW_POWER.sub(lambda m: m[1] if m[2] == "1" else f"{m[1]}^{m[2]}", name)
    return re.sub(r"[^\w^]", "", _DRESS.sub("", name).replace("**", "^"))


def is_intercept(label: str) -> bool:
    return bool(_INTERCEPT.intersection(words(label))) and not is_other(label)


def may_be_intercept(label: str) -> bool:
    """As b or θ₀ is, where nothing has the intercept's full name."""
    last = "".join(w for w in words(label) if w not in _FINAL and w != "hat")
    return bool(re.fullmatch(r"b|(theta|beta|θ|β|[abw])0", last))


def is_coefficients(label: str) -> bool:
    return any(map(_COEFFICIENTS.fullmatch, words(label))) and not is_other(label)


def is_other(label: str) -> bool:
    """The last telling word decides, short of a remark: "weights (lambda 2)", "final loss"."""
    head = re.split(r"(?<=\w)\s*\(|\b(?:after|with|for|from|by|at|using|of)\b", folded(label))[0]
    told = [
        w
        for w in words(head)
        if w in _INTERCEPT or _COEFFICIENTS.fullmatch(w) or _OTHER.fullmatch(w)
    ]
    is_not_fitted = {"initial", "init", "starting", "true", "expected", "zero"} & set(told)
    return bool(told and (is_not_fitted or _OTHER.fullmatch(told[-1])))


def numbered(label: str) -> tuple[str, int] | None:
    """The stem and the number of a label such as V1, theta[0] or w(2)."""
    found = re.fullmatch(r"(\D*)([0-9]{1,9})", "".join(words(label)))
    return (found[1], int(found[2])) if found else None


def value_place(titles: tuple[str, ...], count: int) -> int | None:
    """Which of a table row's numbers is the coefficient, by the titles of the table's columns."""
    keys = ["".join(words(title)) for title in titles]
    keys = [key for key in keys if key and key not in _NAME_TITLES]
    place = next((keys.index(title) for title in _VALUE_TITLES if title in keys), None)
    if place is None or len(keys) < min(count, 3):
        return None
    # Spaces may have split a title, so further in, only an exact count can be trusted.
    if place and len(keys) - count in (0, 1):
        return max(place - len(keys) + count, 0)
    return None if place else 0


def has_value_title(titles: tuple[str, ...]) -> bool:
    return len(titles) > 1 and any("".join(words(title)) in _VALUE_TITLES for title in titles)


class Columns:
    """The model's columns, under the names that other programs give them."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.names = layout, Names(layout.names, "the model")
        self._keys: list[dict[str, list[int]]] = [{}, {}]
        for j, name in enumerate(layout.names):
            for keys, key in zip(self._keys, self._variants(name), strict=True):
                keys.setdefault(key, []).append(j)
        stems = {name.partition("=")[0] for name in layout.names if "=" in name}
        self._categories = {stem: _key(stem) for stem in sorted(stems) if _key(stem)}
        #: The column of ones, if it stands for the intercept.
        self.ones = None
        if not layout.has_intercept:
            self.ones = next((j for j, name in enumerate(layout.names) if name == "1"), None)

    @staticmethod
    def _variants(name: str) -> tuple[str, str]:
        key = _key(name)
        return key, key.replace("^", "")  # R's make.names has no ^.

    def named(self, label: str) -> int | None:
        """The one column that this is the name of."""
        found = self.names.matches(label)
        for keys, key in zip(self._keys, self._variants(label), strict=True):
            if not found and key and label != "(Intercept)":
                found = keys.get(key, [])
        return found[0] if len(found) == 1 else None

    def spoken_of(self, label: str) -> int | None:
        """The same, or where the label is like "coefficient for age"."""
        if (j := self.named(label)) is not None:
            return j
        found = re.match(r"(?i)\W*(?:the )?(\w+?)(?: for | of | on |[ _\[(])(.+)", label)
        return (
            self.named(found[2])
            if found and is_coefficients(found[1]) and not numbered(label)
            else None
        )

    def category_of(self, label: str) -> str | None:
        """The category that the label seems to be a level of."""
        key = _key(label)
        return next((name for name, own in self._categories.items() if key.startswith(own)), None)
