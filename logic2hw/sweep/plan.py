"""A plan: the options of each step, in which a list is an axis. Every combination is a point."""

import math
import re
import tomllib
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

from logic2hw.common.validation import require
from logic2hw.errors import InputError, about
from logic2hw.formats import files_read
from logic2hw.formats.data.images import labels_beside

STEPS = ("train", "prune", "build")
MOST_POINTS = 100_000
_FILES = ("model", "data", "test", "expect")
_OUTPUTS = ("o", "output", "plot", "no-plot", "json", "help")  # which the sweep itself sets
_PLOT_KEYS = ("x", "y", "by")

Value: TypeAlias = str | int | float | bool
Point: TypeAlias = dict[str, Value]  # by "step.option", and "model"


@dataclass(frozen=True)
class Plan:
    path: Path
    steps: tuple[str, ...]
    choices: dict[str, list[Value]]
    plots: list[dict[str, str]]

    @property
    def axes(self) -> list[str]:
        return [name for name, values in self.choices.items() if len(values) > 1]

    @property
    def points(self) -> list[Point]:
        return [dict(zip(self.choices, values, strict=True)) for values in product(*self.choices.values())]

    @property
    def inputs(self) -> dict[str, Path]:
        """Each file that the plan names. A relative name starts at the plan's folder."""
        names = (str(value) for name, values in self.choices.items() if is_file(name) for value in values)
        return {name: self.path.parent / Path(name).expanduser() for name in names}

    def beside(self, name: str) -> list[Path]:
        """The other files that a step reads with the one of this name, such as a model's weights."""
        path = self.inputs[name]
        is_model = name in self.choices.get("model", ())
        others = files_read(path) if is_model else [labels_beside(path)]
        folder = path.parent.resolve()
        inside = [file for file in others if file and file.is_file() and file.resolve().is_relative_to(folder)]
        return [file for file in inside if file != path]

    def commands(self, point: Point, places: dict[str, str]) -> list[list[str]]:
        """A command line for each step, to run in a folder in which `places` locate the plan's files."""
        given = {name: places[str(value)] if is_file(name) else value for name, value in point.items()}
        commands, model = [], given.get("model")
        for step in self.steps:
            options = {name.partition(".")[2]: value for name, value in given.items() if name.startswith(f"{step}.")}
            subject, model = options.pop("kind") if step == "train" else model, f"{step}.l2hw"
            flags = [flag for name, value in sorted(options.items()) if (flag := _flag(name, value))]
            output = ["-o", "design"] if step == "build" else ["-o", model]
            commands.append([step, str(subject), *flags, *output, "--json", *["--no-plot"] * (step == "train")])
        return commands


def _flag(name: str, value: Value) -> str | None:
    """An option as the command line takes it. False leaves it out, unless it has an opposite."""
    if value is False:
        return "--no-header" if name == "header" else None
    return f"--{name}" if value is True else f"--{name}={value}"


def is_file(name: str) -> bool:
    return name.rpartition(".")[2] in _FILES


def read_plan(path: Path) -> Plan:
    with about(path):
        try:
            tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror})", "Name a .toml plan.") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"is not TOML ({error})", "docs/sweep.md has an example.") from error
        for key in tables.keys() - {"model", "plot", *STEPS}:
            raise InputError(f"has the unknown key {key!r}", "Use model, [train], [prune], [build] and [[plot]].")
        steps = tuple(step for step in STEPS if step in tables)
        require(steps, "has no steps", "Add [train], [prune] or [build].")
        require(("model" in tables) != ("train" in tables), "needs one source of models", "Give model, or [train].")
        choices = {"model": _values("model", tables["model"])} if "model" in tables else {}
        for step in steps:
            require(isinstance(tables[step], dict), f"{step} is not a table", f"Write [{step}] above its options.")
            for key, values in tables[step].items():
                option = key.replace("_", "-")
                allowed = re.fullmatch("[a-z][a-z0-9-]*", option) and option not in _OUTPUTS
                require(allowed, f"a plan cannot set {key!r} in [{step}]", "Leave it out.")
                choices[f"{step}.{option}"] = _values(f"{step}.{key}", values)
        require("train" not in steps or "train.kind" in choices, "[train] has no kind", 'Add one, as kind = "hex".')
        count = math.prod(map(len, choices.values()))
        require(count <= MOST_POINTS, f"its {count:,} points are more than {MOST_POINTS:,}", "Shorten its lists.")
        plan = Plan(path, steps, choices, _plots(tables.get("plot", [])))
        for name, file in plan.inputs.items():
            require(name and file.exists(), f"{name!r} does not exist", "Give a path from the plan's folder.")
        return plan


def _values(name: str, given: Any) -> list[Value]:
    values = given if isinstance(given, list) else [given]
    plain = all(isinstance(value, str if is_file(name) else str | int | float) for value in values)
    remedy = 'Give a value, or a list of them. Sizes of layers are one text, as "32,16".'
    require(values and plain, f"{name} cannot be {given!r}", remedy)
    require(len(set(map(repr, values))) == len(values), f"{name} lists a value twice", "Remove one.")
    return values


def _plots(given: Any) -> list[dict[str, str]]:
    plots = given if isinstance(given, list) else [given]
    for plot in plots:
        valid = isinstance(plot, dict) and {"x", "y"} <= plot.keys() <= set(_PLOT_KEYS)
        valid = valid and all(isinstance(name, str) for name in plot.values())
        require(valid, f"a plot cannot be {plot!r}", "Give it x, y and perhaps by, each the name of a column.")
    return plots
