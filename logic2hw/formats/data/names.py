"""The names of a table's columns: what they say of a column, and which feature of a model each one is."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from logic2hw.errors import InputError
from logic2hw.formats.ordering import listing

_SEPARATORS = r"[\s\x00_\-./:()\[\]$#]+"
_BETWEEN_DIGITS = re.compile(rf"(?<=\d){_SEPARATORS}(?=\d)")
_ELSEWHERE = re.compile(_SEPARATORS)
_LABEL = re.compile(r"(class)?(label|target|class)(s|es|\d+|name|id)?")
_OUTPUT = re.compile(r"(y|out|output)\d*")
_UNNAMED = re.compile(r"|unnamed\d+")
_MAYBE_ID = re.compile(r"(?i:(.*[\W_])?(id|uuid)|index|idx|row|no\.?|#)|.*[a-z]I[dD]")


def name_key(name: str) -> str:
    """What is left of a name without its letter case and separators. `r1_11` stays apart from `r11_1`."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return ",".join(_ELSEWHERE.sub("", part) for part in _BETWEEN_DIGITS.split(folded))


def is_label(name: str) -> bool:
    return _LABEL.fullmatch(name_key(name)) is not None


def is_output(name: str) -> bool:
    """Whether the name is one such as `y`, which is as often that of a feature."""
    return _OUTPUT.fullmatch(name_key(name)) is not None


def is_unnamed(name: str) -> bool:
    """Whether the name is empty, or is what pandas puts in place of an empty one."""
    return _UNNAMED.fullmatch(name_key(name)) is not None


def may_be_id(name: str) -> bool:
    return _MAYBE_ID.fullmatch(name) is not None


def count_up(names: Sequence[str], first: int = 0) -> bool:
    """Whether the names only number their columns, as pandas does where it is given none."""
    return bool(names) and all(name == str(number) for number, name in enumerate(names, first))


def columns_named(names: Sequence[str], wanted: str) -> list[int]:
    """The columns that have this very name, or else those that have it in another spelling."""
    exact = [column for column, name in enumerate(names) if name == wanted]
    key = name_key(wanted)
    return exact or [column for column, name in enumerate(names) if name_key(name) == key]


def match_features(names: dict[int, str], features: Sequence[str]) -> list[int] | None:
    """The column of each feature, from the name of each column. It is None if the two share no name."""
    known = set(features)
    alike = [column for column, name in names.items() if name in known]
    if [names[column] for column in alike] == list(features):  # as in training, where a name may have stood twice
        return alike
    columns: dict[int, int] = {}
    for key in (str, name_key):  # so that features which differ only in case find their own columns
        _match_the_rest(columns, names, features, key)
    if not columns:
        return None
    if missing := [name for feature, name in enumerate(features) if feature not in columns]:
        taken = set(columns.values())
        others = [name for column, name in names.items() if column not in taken and not is_label(name)]
        cause = f"it has no column for the model's {listing(missing)}"
        if others:
            cause += f", and the model does not know its {listing(others)}"
        raise InputError(cause, "Name the columns as in training; `logic2hw info` lists the names.")
    return [columns[feature] for feature in range(len(features))]


def _match_the_rest(
    columns: dict[int, int], names: dict[int, str], features: Sequence[str], key: Callable[[str], str]
) -> None:
    """Add to `columns` the features that it lacks, where a column that is still free has the same key."""
    taken = set(columns.values())
    free = defaultdict(list)
    for column, name in names.items():
        if column not in taken:
            free[key(name)].append(column)
    keys = {feature: key(name) for feature, name in enumerate(features) if feature not in columns}
    rivals = Counter(keys.values())
    for feature, shared in keys.items():
        if not (found := free.get(shared)):
            continue
        if len(found) > 1 or rivals[shared] > 1:
            cause = f"it is not clear which column is the model's {features[feature]!r}, as that name stands twice"
            raise InputError(cause, "Give each column a name of its own, or the very columns of training.")
        columns[feature] = found[0]
