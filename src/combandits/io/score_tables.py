"""A complete table of arms' scores on examples: an array, a frame, a file, or one that ships."""

import importlib.resources
import itertools
import os
import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from combandits.core import checks
from combandits.core.arrays import FloatMatrix
from combandits.core.problems.arguments import MAX_SCALE
from combandits.io.measurements.records import Layout
from combandits.io.scores import read_scores
from combandits.io.tables.frames import doubles_in

SHIPPED = ("mmlu_pro", "mqm_newstest2020_ende", "mqm_newstest2020_zhen", "mqm_newstest2021_zhen")
# How a table is laid out. Each is the option of `advise` that has the same name.
TABLE_OPTIONS = (
    *("arm_column", "example_column", "value_column", "ignore_column"),
    *("repeat_column", "group_column", "weight_column"),
    *("where", "wide", "decimal", "no_totals"),
)
_AXES = {"arm": None, "example": None}
_IF_LONG = "pass arm_column, example_column and value_column, or pivot it"


class ScoreTable(NamedTuple):
    scores: FloatMatrix  # a row for each arm
    labels: Sequence[Any]  # a range if the rows have no names
    ids: Sequence[Any]
    weighing: dict[str, Any] | None = None  # `Problem`'s groups and weights

    def cell(self, arm: int, example: int) -> str:
        return f"{self.labels[arm]!r} on the example {self.ids[example]!r}"


def score_table(scores: Any, **options: Any) -> ScoreTable:
    """Read an array or a frame whose rows are arms, a file, or the name of a table that ships.

    A .npz file holds `scores`, and may hold `models` and `questions`. Any other file, and a
    frame with the columns arm and value or with any of `TABLE_OPTIONS`, is read as `advise`
    reads it.

    Raises:
        TypeError: if the scores are not numbers.
        ValueError: if the file cannot be read, a cell is missing or a row's name is repeated.
        OSError: if the file cannot be opened.
    """
    is_file = isinstance(scores, str | os.PathLike)
    is_archive = is_file and (scores in SHIPPED or Path(scores).suffix.lower() == ".npz")
    if options and (is_archive or not (is_file or hasattr(scores, "columns"))):
        raise ValueError(f"{min(options)} goes with a frame or a file that has columns")
    if is_file:
        return _from_file(scores, options)
    if not hasattr(scores, "columns"):
        return _checked(scores, None, None)
    if options or {"arm", "value"} <= set(scores.columns):
        return _read(scores, options)
    if _lists_cells(scores):
        raise ValueError(f"scores has a row for each score, not for each arm: {_IF_LONG}")
    try:
        values = doubles_in(scores)
    except (TypeError, ValueError) as error:
        raise TypeError(
            f"scores must hold only numbers, with the arms' names in its index: {error}. Use "
            f"set_index or, if it has a row for each score, {_IF_LONG}"
        ) from None
    return _checked(values, scores.index.tolist(), scores.columns.tolist())


def _lists_cells(frame: Any) -> bool:
    """Whether two of a tall frame's few columns are ids, whose pairs fill most of a grid."""
    n_rows, n_columns = frame.shape
    if not 3 <= n_columns <= 5 or n_rows < 12:
        return False
    sizes = frame.nunique().tolist()
    return any(
        max(sizes[first], sizes[second]) <= n_rows / 2
        and sizes[first] * sizes[second] <= 2 * n_rows
        and not frame.iloc[:, [first, second]].duplicated().any()
        for first, second in itertools.combinations(range(n_columns), 2)
    )


def _from_file(name: str | os.PathLike[str], options: dict[str, Any]) -> ScoreTable:
    if name in SHIPPED:
        shipped = importlib.resources.files("combandits") / "data" / "scores" / f"{name}.npz"
        with shipped.open("rb") as file:
            return _from_npz(name, file)
    path = Path(name).expanduser()
    if not path.suffix and not path.exists():
        checks.choice("table", str(name), SHIPPED)
    if path.suffix.lower() == ".npz":
        with path.open("rb") as file:
            return _from_npz(path, file)
    return _read(path, options)


def _read(source: Any, options: dict[str, Any]) -> ScoreTable:
    try:
        found = read_scores(source, Layout.of(**options))
    except ValueError as error:
        raise ValueError(_in_python_terms(str(error))) from None
    return _checked(found.full(), found.labels, found.ids)._replace(weighing=found.weighing)


def _in_python_terms(message: str) -> str:
    """A reader's message, with arguments in place of the command line's options."""
    for name in TABLE_OPTIONS:
        option = f"--{name.replace('_', '-')}"
        message = re.sub(f"{option} ([.,]) ", rf"{name}='\1' ", message)
        message = re.sub(f"{option} (?=['\"])", f"{name}=", message)
        message = message.replace(option, f"{name}=True" if name in ("wide", "no_totals") else name)
    if " --" in message:
        message += ". That is an option of advise: here, pass a frame with a row for each arm"
    return message


def _from_npz(name: object, file: IO[bytes]) -> ScoreTable:
    try:
        with np.lib.npyio.NpzFile(file) as arrays:
            names = [arrays[x].tolist() if x in arrays else None for x in ("models", "questions")]
            scores = arrays["scores"]
    except (KeyError, ValueError, zipfile.BadZipFile) as error:
        raise ValueError(f"{name} is not a NumPy archive of scores: {error}") from None
    return _checked(scores, *names)


def _checked(given: Any, labels: Sequence[Any] | None, ids: Sequence[Any] | None) -> ScoreTable:
    scores = checks.array("scores", given, _AXES, largest=None)
    n_arms, n_examples = scores.shape
    table = ScoreTable(scores, labels or range(n_arms), ids or range(n_examples))
    if (len(table.labels), len(table.ids)) != scores.shape:
        raise ValueError(
            f"scores has {n_arms:,} rows and {n_examples:,} columns, but names "
            f"{len(table.labels):,} arms and {len(table.ids):,} examples"
        )
    label, times = Counter(table.labels).most_common(1)[0]
    if times > 1:
        raise ValueError(f"scores has {times} rows for the arm {label!r}: keep one")
    if len(missing := np.argwhere(np.isnan(scores))):
        raise ValueError(
            f"scores lacks {len(missing):,} of its {scores.size:,} cells, such as that of "
            f"{table.cell(*missing[0])}: only a complete table can be replayed, so drop those "
            "arms or examples"
        )
    checks.finite("scores", scores, _AXES, MAX_SCALE)
    return table
