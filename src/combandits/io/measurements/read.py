"""The one reader of measurements, behind `advise`, `scores=` and `--graph`.

`open_table` turns any file or frame into a `Table`, and `measurements_in` reads that by a `Layout`.
The rules are in docs/reference/files.md.
"""

import contextlib
import dataclasses
from typing import Any

import numpy as np

from combandits.core.arrays import Ints
from combandits.io.logs.call_log import ARM, EXAMPLE, ORDER, TOTAL
from combandits.io.logs.read import is_own_log
from combandits.io.measurements.counts import check_no_counts
from combandits.io.measurements.identified import (
    read_own_log,
    with_calls_beside,
    without_spent_seed,
)
from combandits.io.measurements.lists import label_columns, read_arms
from combandits.io.measurements.long import read_long
from combandits.io.measurements.records import Layout, Measurements
from combandits.io.measurements.repeats import with_examples_noticed
from combandits.io.measurements.sets import read_sets
from combandits.io.measurements.totals import total_of_counts, totals_in_cells, totals_in_log
from combandits.io.measurements.wide import read_wide
from combandits.io.tables.formats import open_table
from combandits.io.tables.header import under_wide_header
from combandits.io.tables.labels import check_distinct, plain, spellings
from combandits.io.tables.selection import a_row_for_each_sample, rows_where, with_column
from combandits.io.tables.table import HeaderError, Label, Table

LIST_BOTH = "name both in --arms FILE"
_FILE = "file"  # a column that each of several files is given, if an id needs it


def read_measurements(source: Any, layout: Layout) -> Measurements:
    """All that a `Path` or a frame holds, with the arms of `layout.arms` after its own.

    Raises:
        ValueError: naming the row or the column that cannot be read, or could be misread.
    """
    return measurements_in(open_table(source, lambda sheet: _find_header(sheet, layout)), layout)


def measurements_in(table: Table, layout: Layout) -> Measurements:
    if not layout.wide and is_own_log(table):
        return without_spent_seed(read_own_log(table, layout))
    if layout.file_name is None:  # of several files, only some may have an ignored column
        table.places([name for name in layout.ignored if not table.has(name)])
    table, layout = _chosen_rows(table, layout), _with_default_ids(table, layout)
    ids = [name for name in layout.example if table.has(name)]
    if layout.file_name and ids and _FILE in layout.example and not table.has(_FILE):
        if not (layout.wide or _has_labels(table, layout)):
            raise ValueError(
                f"{table.path} has no column {ARM[0]}, so the file names the arm, and cannot also "
                "tell runs or examples apart: add a column for the arm or for those"
            )
        table = with_column(table, _FILE, layout.file_name, beside=ids[0])
    if layout.sets:
        data = read_sets(table, label_columns(table, layout.label_choices, layout.ignored), layout)
        listed = read_arms(layout.arms, data.columns) if layout.arms else []
        return spelled_alike(data, listed, layout, LIST_BOTH)
    if layout.wide:
        listed = read_arms(layout.arms, layout.label_choices[0]) if layout.arms else []
        data = read_wide(table, layout, {plain(name) for (name,) in listed})
        data = spelled_alike(data, listed, layout, LIST_BOTH)
    else:
        data = without_spent_seed(_read_log(table, layout))
    return data if data.example_columns else with_examples_noticed(data)


def _with_default_ids(table: Table, layout: Layout) -> Layout:
    """A column called example holds the ids, unless an option gives it another use."""
    taken = {*layout.set_aside, layout.value, *(x for names in layout.label_choices for x in names)}
    has_ids = table.has(EXAMPLE) and EXAMPLE not in taken and layout.count is None
    if not layout.example and (has_ids or (layout.on_examples and not layout.wide)):
        return dataclasses.replace(layout, example=(EXAMPLE,))
    return layout


def _has_labels(table: Table, layout: Layout) -> bool:
    return any(table.has(*columns) for columns in layout.label_choices)


def _read_log(table: Table, layout: Layout) -> Measurements:
    named_by_file: list[Label] = []  # an arm even if the file has no row yet
    if layout.file_name and not _has_labels(table, layout):
        table = with_column(table, ARM[0], layout.file_name, beside=layout.value)
        named_by_file = [(layout.file_name,)]
    table = a_row_for_each_sample(table, layout.value)
    data = read_long(table, label_columns(table, layout.label_choices, layout.ignored), layout)
    data = renamed(data, data.labels + named_by_file)
    if layout.count is None and not layout.example:
        check_no_counts(data)
    data, listed = with_calls_beside(data)
    listed = listed + (read_arms(layout.arms, data.columns) if layout.arms else [])
    data = spelled_alike(data, listed, layout, LIST_BOTH)
    if not layout.no_totals:
        _check_no_totals(data, {*listed, *(tuple(map(plain, label)) for label in listed)})
    return data


def renamed(data: Measurements, labels: list[Label]) -> Measurements:
    """`data` with a new label for each arm, and then any further arms. Equal labels are one arm."""
    places: dict[Label, int] = {}
    new: Ints = np.array([places.setdefault(label, len(places)) for label in labels], np.int64)
    old, lost = new[: len(data.labels)], data.lost
    if lost is not None:
        lost = np.bincount(old, lost, len(places)).astype(np.int64)
    arms = data.arms if (old == np.arange(len(old))).all() else old[data.arms]
    return dataclasses.replace(data, labels=list(places), arms=arms, lost=lost)


def reordered(data: Measurements, labels: list[Label]) -> Measurements:
    """`data`, with its labels in this order."""
    places = {label: place for place, label in enumerate(labels)}
    new = np.array([places[label] for label in data.labels], np.int64)
    lost = None if data.lost is None else data.lost[new.argsort()]
    return dataclasses.replace(data, labels=labels, arms=new[data.arms], lost=lost)


def spelled_alike(
    data: Measurements, listed: list[Label], layout: Layout, way_out: str
) -> Measurements:
    """`data` and the `listed` arms, with one spelling for each name."""
    labels = data.labels + listed
    vouched = {name for label in listed for name in label}
    spelling = spellings({name for label in labels for name in label}, vouched)
    if any(old != new for old, new in spelling.items()):
        labels = [tuple(spelling[name] for name in label) for label in labels]
    exempt = {spelling[name] for name in vouched}
    for side in (slice(0, 1), slice(1, 2)) if layout.two_sides else (slice(0, 2),):
        names = dict.fromkeys(name for label in labels for name in label[side])
        check_distinct(data.table.path, names, exempt, way_out)
    return renamed(data, labels)


def _chosen_rows(table: Table, layout: Layout) -> Table:
    columns, arms = layout.label_choices[0], []
    if layout.arms and len(columns) == 1 and columns[0] in dict(layout.where):
        arms = [(columns[0], name) for (name,) in read_arms(layout.arms, columns)]
    return rows_where(table, layout.where, arms)


def _find_header(sheet: Table, layout: Layout) -> Table:
    arm = layout.label_choices[0]
    if layout.wide and layout.example and all((*arm, *layout.example)):  # or no name marks it
        return sheet.under([name for name in layout.example if name != _FILE] or [_FILE], arm)
    if layout.wide:
        return under_wide_header(sheet)
    wanted = [(*columns, layout.value) for columns in layout.label_choices]
    if layout.sets:
        wanted += [(*columns, TOTAL) for columns in layout.label_choices if layout.value != TOTAL]
    if not sheet.top(","):  # a log that is yet to be begun
        ids = layout.example or ((EXAMPLE,) if layout.on_examples else ())
        labels = () if layout.file_name and arm == ARM else arm
        labels = (layout.sets, *arm) if layout.sets else labels
        if layout.order and layout.order != layout.sets:
            labels = (layout.order, *labels)
        return sheet.below(0, ",", (*labels, *ids, *dict(layout.where), layout.value))
    if layout.file_name and arm == ARM and not layout.sets:
        with contextlib.suppress(HeaderError):
            return sheet.under(*wanted)
        wanted = [(layout.value,)]
    try:
        return sheet.under(*wanted)
    except HeaderError as error:
        with contextlib.suppress(HeaderError):  # identify's log of totals, or of probes
            if is_own_log(table := sheet.under(ORDER)):
                return table
        hint = "--source-column, --value-column and the like"
        if len(arm) == 1:
            hint = "--arm-column and --value-column, or pass --wide if each arm has a column"
        raise HeaderError(f"{error}. Name others with {hint}") from None


def _check_no_totals(data: Measurements, listed: set[Label]) -> None:
    assert data.rows is not None
    table, names = data.table, [", ".join(label) for label in data.labels]
    exempt = np.array([label in listed for label in data.labels], np.bool_)
    keys, totals = data.arms, totals_in_log(names, data.arms, data.values, exempt)
    if data.counts is not None and not totals:
        totals = total_of_counts(data.arms, data.values, data.counts, exempt)
    if data.examples is not None and not totals:
        totals = totals_in_cells(names, data.arms, data.examples, data.values)
        totals = [total for total in totals if not exempt[data.arms[total.place]]]
    if data.examples is not None and not totals:
        names = [name if isinstance(name, str) else ", ".join(name) for name in data.ids]
        keys, totals = data.examples, totals_in_cells(names, data.examples, data.arms, data.values)
    if not totals:
        return
    (place, statistic), *more = totals[:5]
    cause = f"{names[keys[place]]!r} is the {statistic} of other rows. Delete it"
    if more:
        numbers = (str(table.row_number(data.rows[total.place])) for total in more)
        cause += f" (and see row {', '.join(numbers)})"
    raise table.error(
        int(data.rows[place]),
        f"this row sums up the others: {cause}, or if it was measured, pass --no-totals",
    )
