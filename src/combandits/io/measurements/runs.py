"""Repeated runs of a cell, which make one score (docs/reference/files.md, "Repeats")."""

import dataclasses
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from combandits.core import checks
from combandits.core.arrays import Floats, Ints
from combandits.core.problems.examples import MAX_REPEATS
from combandits.io.logs.read import companion_path
from combandits.io.measurements.lists import ids_of
from combandits.io.measurements.records import Id, Measurements


@dataclass(frozen=True)
class Runs:
    """A table's runs, each once, sorted so that each cell's are together."""

    ids: list[Id]  # of the examples
    names: list[str]  # of the runs, such as epochs
    arms: Ints  # of each cell
    examples: Ints
    starts: Ints  # of each cell's runs, and the end of the last
    places: Ints  # of each run, among the table's values
    named: Ints  # into `names`
    values: Floats
    needed: int  # by a cell before it has a score
    counted: list[str]  # the names of the runs that may be among those

    @staticmethod
    def of(data: Measurements, needed: int | None) -> "Runs":
        """The last part of each id names the run. By default a cell needs the most that any has.

        Raises:
            ValueError: if a cell has more than it needs, and nothing tells which should count.
        """
        assert data.examples is not None
        ids, example_of = _numbered(ids_of([tuple(name[:-1]) for name in data.ids]))
        names, name_of = _numbered([name[-1] for name in data.ids])
        cells, named = data.arms * len(ids) + example_of[data.examples], name_of[data.examples]
        places = np.unique(cells * len(names) + named, return_index=True)[1]
        places = places[np.lexsort((data.values[places], cells[places]))]  # so equal runs tie
        distinct, starts, counts = np.unique(cells[places], return_index=True, return_counts=True)
        arms, examples = np.divmod(distinct, max(len(ids), 1))
        most = int(counts.max(initial=1))
        needed = checks.integer("--repeats", most if needed is None else needed, 1, MAX_REPEATS)
        return Runs(
            ids=ids,
            names=names,
            arms=arms,
            examples=examples,
            starts=np.append(starts, len(places)),
            places=places,
            named=named[places],
            values=data.values[places],
            needed=needed,
            counted=names if most <= needed else _as_numbered(data, names, most)[:needed],
        )

    def means(self) -> Floats:
        """Each cell's score, or NaN if it lacks a run. Rounding takes none outside their range."""
        is_counted = np.isin(self.names, self.counted)[self.named]
        is_whole = np.add.reduceat(is_counted, self.starts[:-1]) == self.needed
        runs = self.values[is_counted & is_whole.repeat(np.diff(self.starts))]
        runs, means = runs.reshape(-1, self.needed), np.full(len(is_whole), np.nan)
        means[is_whole] = runs.mean(axis=1).clip(runs[:, 0], runs[:, -1])
        return means

    def lacking(self, cell: int | None) -> list[str]:
        """Names for the runs that a cell lacks. None is a cell that has no run yet."""
        places = slice(0) if cell is None else slice(*self.starts[cell : cell + 2])
        taken = [self.names[name] for name in self.named[places]]
        if len(self.counted) == self.needed:
            return [name for name in self.counted if name not in taken]
        usual = self.names if len(self.names) < self.needed else []  # or each cell has its own
        free = dict.fromkeys([*usual, *map(str, range(1, self.needed + 1))])
        return [name for name in free if name not in taken][: self.needed - len(taken)]


def with_runs_named_once(data: Measurements) -> Measurements:
    """`data`, in which the runs 1 and 1.0 are one, as a spreadsheet may write either."""
    ids, places = _numbered([(*name[:-1], name[-1].removesuffix(".0")) for name in data.ids])
    return dataclasses.replace(data, ids=ids, examples=places[data.examples])


def _as_numbered(data: Measurements, names: list[str], most: int) -> list[str]:
    """The runs in the order in which they were made, which only their numbers can tell.

    A cell may have further runs because its first went badly, and the rows may be sorted by their
    scores. So neither the runs that a cell has, nor their rows, may decide which count.
    """
    cause = f"a cell of {data.name} has {most:,} runs, which is more than --repeats"
    if data.by_identify or companion_path(data.table.path).exists():
        raise ValueError(f"{cause}, and identify numbers the quickest first: pass --repeats {most}")
    by_number = {_number_in(name): name for name in names}
    numbers = range(most) if 0 in by_number else range(1, most + 1)
    if len(names) > most or by_number.keys() != set(numbers):
        raise ValueError(
            f"{cause}, and {data.example_columns[-1]} does not say which came first. Number each "
            "cell's runs from 1, leave out the later ones, as with --where, or pass "
            f"--repeats {most}"
        )
    return [by_number[number] for number in numbers]


def _number_in(name: str) -> int | None:
    """That of 2, 02 or run2."""
    match = re.fullmatch(r"\D*(\d{1,9})\D*", name)
    return int(match[1]) if match else None


def _numbered(entries: list[Any]) -> tuple[list[Any], Ints]:
    numbers: dict[Any, int] = {}
    places = np.array([numbers.setdefault(entry, len(numbers)) for entry in entries], np.int64)
    return list(numbers), places
