"""How a table is laid out, and what was read from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from combandits.core.arrays import Bools, Floats, Ints
from combandits.io.logs.call_log import EXAMPLE
from combandits.io.tables.labels import column_name
from combandits.io.tables.table import Label, Table

Id = str | Label  # of an example; a tuple if it is made of several columns


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What the user says of a table. Columns' names are as `column_name` gives them."""

    label_choices: tuple[tuple[str, ...], ...] = (("arm",), ("source", "target"))
    value: str = "value"
    count: str | None = None  # each value is then a mean of this many measurements
    example: tuple[str, ...] = ()  # the columns of an example's id; by default `example`, if any
    repeat: str | None = None  # the column of a cell's runs, which is then the last of `example`
    group: str | None = None  # the column of each example's group
    weight: str | None = None
    sets: str | None = None  # the column that tells which rows are one set, with one total
    order: str | None = None  # the column that numbers the calls in the order measured
    on_examples: bool = False  # whether the rows are scores on examples, whatever the columns
    where: tuple[tuple[str, str], ...] = ()  # columns, and the entries of the rows to read
    ignored: tuple[str, ...] = ()
    wide: bool = False
    decimal: str | None = None
    two_sides: bool = False  # whether sources and targets may be different kinds of thing
    arms: Path | None = None  # a list of arms, which are taken as they are
    no_totals: bool = False  # the user's word that no row or column sums up others
    file_name: str | None = None  # of one of several files: its arm's, if it has no arm column

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be '.' or ',', not {self.decimal!r}")

    @staticmethod
    def of(
        *,
        arm_column: str | None = "arm",
        source_column: str = "source",
        target_column: str = "target",
        value_column: str = "value",
        count_column: str | None = None,
        example_column: str | Sequence[str] | None = None,
        repeat_column: str | None = None,
        group_column: str | None = None,
        weight_column: str | None = None,
        ignore_column: str | Sequence[str] | None = None,
        where: str | Sequence[str] | Mapping[str, Any] | None = None,
        **others: Any,
    ) -> "Layout":
        """From the options as a user gives them. With no `arm_column`, each arm is a link."""
        edge = (column_name(source_column), column_name(target_column))
        example = tuple(map(column_name, _each(example_column)))
        repeat, group, weight = (
            None if name is None else column_name(name)
            for name in (repeat_column, group_column, weight_column)
        )
        for name in filter(None, (repeat, group, weight)):
            uses = repeat, group, weight, column_name(value_column), column_name(arm_column or "")
            if uses.count(name) > 1:
                raise ValueError(f"the column {name} cannot serve twice: name another")
        return Layout(
            label_choices=(edge,) if arm_column is None else ((column_name(arm_column),), edge),
            value=column_name(value_column),
            count=count_column and column_name(count_column),
            example=example if repeat is None else (*(example or (EXAMPLE,)), repeat),
            repeat=repeat,
            group=group,
            weight=weight,
            ignored=tuple(map(column_name, _each(ignore_column))),
            where=_conditions(where),
            **others,
        )

    @property
    def set_aside(self) -> set[str]:
        """The columns that are ignored, weigh or order rows, or that `where` leaves one entry."""
        chosen, weighing = [column for column, _ in self.where], (self.group, self.weight)
        return {
            *self.ignored,
            *filter(None, (*weighing, self.order)),
            *(column for column in chosen if chosen.count(column) == 1),
        }


def _each(given: Any) -> list[str]:
    """An option that may be given any number of times."""
    if given is None:
        return []
    return list(map(str, given)) if isinstance(given, list | tuple) else [str(given)]


def _conditions(where: Any) -> tuple[tuple[str, str], ...]:
    if isinstance(where, Mapping):
        return tuple((column_name(name), x) for name in where for x in _each(where[name]))
    conditions = []
    for text in _each(where):
        name, equals, entry = text.partition("=")
        if not equals:
            raise ValueError(f"--where takes COLUMN=VALUE, such as split=test, not {text!r}")
        conditions.append((column_name(name), entry))
    return tuple(conditions)


class Numbering(NamedTuple):
    """A column that gives each call a number, which the rows of one set share."""

    numbers: Ints  # for each value; only their order means anything
    column: str
    last: int  # higher numbers are free for new calls


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """A table's measurements, in its order. An arm or an example may have none yet."""

    table: Table
    columns: tuple[str, ...]  # the names of a label's parts
    labels: list[Label]
    arms: Ints  # into `labels`
    values: Floats
    rows: Ints | None = None  # of `table`, from 0; None if identify wrote it
    counts: Floats | None = None
    example_columns: tuple[str, ...] = ()  # empty unless these are scores on fixed examples
    has_runs: bool = False  # whether the last of those, and of each id, names a cell's run
    ids: list[Id] = field(default_factory=list)
    examples: Ints | None = None  # into `ids`
    sets: Numbering | None = None  # if the values are totals. A set's are together, and the same
    order: Numbering | None = None  # of the calls as they were made, if the user states it
    in_order: Bools | None = None  # the values that are known to be in the order measured
    share_rows: bool = False  # whether several arms were measured at once, and may be dependent
    has_ids: bool = False  # whether a column that is not read names examples
    lost: Ints | None = None  # each arm's calls that gave no value
    seed: int | None = None  # by which identify dealt the examples
    directed: bool | None = None  # whether its links are known to run one way
    unread: list[str] = field(default_factory=list)  # the other columns, which no option names
    notes: list[str] = field(default_factory=list)
    parts: Sequence["Measurements"] = ()  # if there are several files. `table` is then the first's
    # For a harness's logs, which list their examples: the path beside which the seed is kept.
    kept_as: Path | None = None

    @property
    def numberings(self) -> list[Numbering]:
        """The columns in which a new call needs a number."""
        return list({x.column: x for x in (self.sets, self.order) if x is not None}.values())

    @property
    def paths(self) -> list[Path]:
        if self.kept_as:
            return [self.kept_as]
        return [part.table.path for part in self.parts or [self]]

    @property
    def id_columns(self) -> tuple[str, ...]:
        """Those of an example's id, without that of the runs."""
        return self.example_columns[:-1] if self.has_runs else self.example_columns

    def id_in_words(self, example: int) -> str:
        return f"{'example and run' if self.has_runs else 'example'} {self.ids[example]!r}"

    @property
    def id_sources(self) -> list[tuple[Table, tuple[str, ...]]]:
        """Each table, with `id_columns`."""
        return [(part.table, self.id_columns) for part in self.parts or [self]]

    @property
    def files(self) -> Ints:
        """Each value's file, as a place in `paths`."""
        sizes = [len(part.values) for part in self.parts or [self]]
        return np.repeat(np.arange(len(sizes)), sizes)

    @property
    def name(self) -> str:
        """For messages."""
        return f"the table in {len(self.parts):,} files" if self.parts else str(self.table.path)

    @property
    def by_identify(self) -> bool:
        return self.rows is None
