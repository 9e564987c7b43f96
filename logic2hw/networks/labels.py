"""From the labels in a data set to the numbers of a model's classes."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from logic2hw.common import progress
from logic2hw.common.arrays import Array
from logic2hw.common.validation import require
from logic2hw.common.wording import numbered_names

TRUTH = {"true": 1, "false": 0, "yes": 1, "no": 0}
_WHOLE = re.compile(r"([+-]?[0-9]{1,18})(\.0*)?")
_MOST_LISTED = 20


def class_key(label: object) -> str:
    """What the spellings of one class share. They may differ in case, in Unicode form and by a final full stop."""
    text = unicodedata.normalize("NFKC", str(label)).casefold().strip()
    if whole := _WHOLE.fullmatch(text):
        return str(int(whole[1]))
    return text.rstrip(".\0") or text


def are_numbered(classes: Sequence[str]) -> bool:
    """Whether classes have numbers for names, so that a number stands for the class of that name."""
    return any(_WHOLE.fullmatch(class_key(name)) for name in classes)


def from_text(y: Array) -> Array:
    """Labels that are all whole numbers as numbers, though they came as text."""
    if y.dtype.kind not in "US":
        return y
    found, inverse = np.unique(y.astype(str), return_inverse=True)
    keys = list(map(class_key, found))
    if all(map(_WHOLE.fullmatch, keys)):
        return np.array(keys, np.int64)[inverse]
    return y.astype(str)


def class_names(y: Array) -> tuple[str, ...]:
    """The classes that text labels name, each in its commonest spelling. They are sorted, as scikit-learn has them."""
    found, counts = np.unique(y, return_counts=True)
    spellings: dict[str, str] = {}
    for name in found[np.argsort(-counts, kind="stable")].tolist():
        spellings.setdefault(class_key(name), name)
    if spellings.keys() <= TRUTH.keys():
        by_truth = {TRUTH[key]: name for key, name in reversed(spellings.items())}
        return tuple(name for _, name in sorted(by_truth.items()))
    return tuple(sorted(spellings.values()))


def numbered(y: Array, classes: Sequence[str], owner: str) -> Array:
    """The place of each label among `classes`. A number is that place already, unless classes are named by numbers."""
    if y.dtype.kind != "U" and not (are_numbered(classes) and y.size == len(np.atleast_1d(y))):
        return y
    places = {class_key(name): place for place, name in enumerate(classes)}
    if places.keys() <= TRUTH.keys():  # yes and true, or no and false, are then one class
        by_truth = {TRUTH[key]: place for key, place in places.items()}
        places |= {word: by_truth[truth] for word, truth in TRUTH.items() if truth in by_truth}
    found, inverse = np.unique(y, return_inverse=True)
    remedy = f"Its classes are {', '.join(map(repr, classes[:_MOST_LISTED]))}."
    for label in found.tolist():
        shown = label[:40] if isinstance(label, str) else class_key(label)
        require(class_key(label) in places, f"the label {shown!r} is no class of {owner}", remedy)
    return np.array([places[class_key(label)] for label in found.tolist()], np.int64)[inverse]


def class_numbers(y: Array, classes: Sequence[str], count: int, owner: str = "the model") -> Array:
    """Labels as the numbers that `predict` gives. If the `count` classes have no names, labels take sorted order."""
    y = from_text(y)
    if not classes and y.dtype.kind == "U":
        classes = _classes_from_labels(y, count, owner)
    return numbered(y, classes, owner)


def _classes_from_labels(y: Array, count: int, owner: str) -> tuple[str, ...]:
    names = class_names(y)
    if count == 2 and all(class_key(name) in TRUTH for name in names):
        return ("no", "yes")
    cause = f"its labels name {len(names)} classes, but {owner} names none and has {count}"
    require(len(names) == count, cause, "Give class numbers, from 0.")
    progress.note(f"note: classes in sorted order: {numbered_names(names)}")
    return names
