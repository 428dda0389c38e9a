"""A table of arms' scores on examples, which is read as `advise` reads it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from combandits.core.arrays import FloatMatrix, Floats, Ints
from combandits.io.logs.call_log import EXAMPLE
from combandits.io.measurements.lists import place_among
from combandits.io.measurements.read import measurements_in
from combandits.io.measurements.records import Id, Layout, Measurements
from combandits.io.measurements.runs import Runs, with_runs_named_once
from combandits.io.measurements.weighing import weighing_in
from combandits.io.tables.cells import MISSING, is_number
from combandits.io.tables.formats import open_table
from combandits.io.tables.header import under_wide_header
from combandits.io.tables.table import HeaderError, Table

_SCORES = Layout()


@dataclass(frozen=True)
class Scores:
    """The scored cells of a table: `scores[i]` is arm `arms[i]`'s on example `examples[i]`."""

    name: str  # of the table, for messages
    labels: list[str]
    ids: list[Id]
    arms: Ints
    examples: Ints
    scores: Floats
    files: Ints  # as in `Measurements`
    runs: Runs | None = None  # if each score is the mean of those, or NaN while one is lacking
    weighing: dict[str, Any] = field(default_factory=dict)  # `read_scores` fills it in

    def whole(self) -> "Scores":
        """Without the cells that lack a run."""
        if self.runs is None:
            return self
        kept = ~np.isnan(self.scores)
        cells = self.arms[kept], self.examples[kept], self.scores[kept], self.files[kept]
        return Scores(self.name, self.labels, self.ids, *cells)

    def among(self, ids: Sequence[Id], description: str) -> "Scores":
        """The same cells in a table whose examples are `ids`.

        Raises:
            ValueError: if the file names another example.
        """
        places = {name: place for place, name in enumerate(ids)}
        found = [place_among(name, places) for name in self.ids]
        if None in found:
            stray = self.ids[found.index(None)]
            raise ValueError(f"{self.name} has the example {stray!r}, not among {description}")
        moved = np.array(found, np.int64)
        return dataclasses.replace(self, ids=list(ids), examples=moved[self.examples])

    def may_lack_examples(self) -> bool:
        """Whether the ids are just those that some arm has met, and so were chosen by the scoring.

        A complete arm, or an id with no score, shows that they were listed beforehand.
        """
        cells = np.unique(self.arms * len(self.ids) + self.examples)
        most_of_an_arm = np.bincount(cells // len(self.ids)).max(initial=0)
        return bool(most_of_an_arm < len(self.ids) == len(np.unique(self.examples)))

    def is_full(self) -> bool:
        size = len(self.labels) * len(self.ids)
        cells = self.arms * len(self.ids) + self.examples
        return len(cells) >= size and bool(np.bincount(cells, minlength=size).all())

    def full(self) -> FloatMatrix:
        """A row for each arm, and a column for each example.

        Raises:
            ValueError: naming a cell that has no score.
        """
        size = len(self.labels) * len(self.ids)
        cells = np.unique(self.arms * len(self.ids) + self.examples)
        if len(cells) < size:
            first = np.count_nonzero(cells == np.arange(len(cells)))
            arm, example = divmod(first, len(self.ids))
            raise ValueError(
                f"{self.name} lacks {size - len(cells):,} of its {size:,} scores, such as that of "
                f"{self.labels[arm]!r} on the example {self.ids[example]!r}"
            )
        table = np.empty((len(self.labels), len(self.ids)))
        table[self.arms, self.examples] = self.scores
        return table


def read_scores(source: Any, layout: Layout = _SCORES) -> Scores:
    """Read a file or a frame that is long, if it has the arm and value columns, or else wide.

    A wide table with neither the arm nor the example column has its examples numbered from 0.

    Raises:
        ValueError: if the table cannot be read, or has two different scores for one cell.
    """
    [arm], ids, value = layout.label_choices[0], layout.example or (EXAMPLE,), layout.value

    def find_header(sheet: Table) -> Table:
        try:
            return sheet.under((arm, value), ids)
        except HeaderError:
            return under_wide_header(sheet)

    table = open_table(source, find_header)
    wide = layout.wide or not table.has(arm, value)
    if wide and value != _SCORES.value:  # a value column was named, so the table is long
        table.places([arm, value])
    if not table.has(*ids):
        example = ", ".join(ids)
        if not wide:
            raise ValueError(
                f"{table.path} needs the columns {arm}, {example} and {value}: name another "
                "with --example-column"
            )
        first = set(table.texts([0], sample=True)[1]) - MISSING
        if not table.has(arm) and first and not any(map(is_number, first)):
            raise ValueError(
                f"{table.path}: its first column may name arms or examples. Name it with "
                "--arm-column or --example-column. If each row is one score, pass both, and "
                "--value-column"
            )
    layout = dataclasses.replace(layout, wide=wide, on_examples=True)
    scores = scores_in(data := measurements_in(table, layout))
    if scores.runs and (short := np.isnan(scores.scores).sum()):
        raise ValueError(
            f"{short:,} cells of {data.name} have fewer than the others' {scores.runs.needed} "
            "runs: add those, or choose the runs that all have with where="
        )
    return dataclasses.replace(scores, weighing=weighing_in(data.id_sources, scores.ids, layout))


def scores_in(data: Measurements, repeats: int | None = None) -> Scores:
    """The cells of `data`, none of which may have two different scores in one run."""
    data = with_runs_named_once(data) if data.has_runs else data
    assert data.examples is not None
    labels, cells = [", ".join(label) for label in data.labels], data.arms * len(data.ids)
    cells += data.examples
    order = cells.argsort(kind="stable")
    clashes = np.flatnonzero((np.diff(cells[order]) == 0) & (np.diff(data.values[order]) != 0))
    if len(clashes):
        first, second = order[clashes[0]], order[clashes[0] + 1]
        cause = (
            f"{labels[data.arms[first]]!r} has two scores on the "
            f"{data.id_in_words(data.examples[first])}, {data.values[first]:g} and "
            f"{data.values[second]:g}: keep the one that was made first"
        )
        if data.rows is None:
            raise ValueError(f"{data.name}: {cause}")
        table = (data.parts or [data])[data.files[second]].table
        raise table.error(int(data.rows[second]), cause)
    if not data.has_runs:
        return Scores(
            data.name, labels, data.ids, data.arms, data.examples, data.values, data.files
        )
    runs = Runs.of(data, repeats)
    files = data.files[runs.places[runs.starts[:-1]]]
    return Scores(data.name, labels, runs.ids, runs.arms, runs.examples, runs.means(), files, runs)
