"""Several files as one table (docs/reference/files.md, "Several files")."""

import dataclasses
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from combandits.io.logs.read import companion_path
from combandits.io.measurements.lists import read_arms
from combandits.io.measurements.read import LIST_BOTH, read_measurements, spelled_alike
from combandits.io.measurements.records import Layout, Measurements, Numbering

_LEAST_COPIED = 10  # rows; fewer may be alike by chance


def read_files(paths: Sequence[Path], layout: Layout) -> Measurements:
    """The measurements in all of `paths`. Each is read by itself, with its own header and format.

    Raises:
        ValueError: if a file cannot be read, or the files do not go together.
    """
    if len(paths) == 1:
        return read_measurements(paths[0], layout)
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError("a file is named twice, so its rows would count twice: name it once")
    parts = [
        read_measurements(path, dataclasses.replace(layout, file_name=name))
        for path, name in zip(paths, _names(paths), strict=True)
    ]
    for part in parts:
        _check_suits(part, parts[0])
    data = _joined(parts)
    if data.example_columns:
        _check_no_shared_cell(data)
    else:
        _check_no_copy(data)
    listed = read_arms(layout.arms, data.columns) if layout.arms else []
    return spelled_alike(data, listed, layout, LIST_BOTH)


def _names(paths: Sequence[Path]) -> list[str]:
    """Each file's name without its suffix, and with its folders if another file has that name."""
    whole = [Path(os.path.abspath(path)) for path in paths]
    stems = [Path(path.name.removesuffix(".gz")).stem for path in whole]
    names = []
    for path, stem in zip(whole, stems, strict=True):
        namesakes = [other for other, name in zip(whole, stems, strict=True) if name == stem]
        if len(namesakes) == 1:
            names.append(stem)
        else:
            names.append(path.relative_to(os.path.commonpath(namesakes)).as_posix())
    return names


def _check_suits(part: Measurements, first: Measurements) -> None:
    if part.by_identify or companion_path(part.table.path).exists():
        raise ValueError(f"identify keeps track of its calls in {part.table.path}: pass it alone")
    if (len(part.columns), part.example_columns) != (len(first.columns), first.example_columns):
        raise ValueError(
            f"{first.table.path} has the columns {','.join(first.columns + first.example_columns)}"
            f", but {part.table.path} has {','.join(part.columns + part.example_columns)}: give "
            "all files the same"
        )


def _joined(parts: list[Measurements]) -> Measurements:
    labels = dict.fromkeys(label for part in parts for label in part.labels)
    ids = dict.fromkeys(name for part in parts for name in part.ids)
    arm_of = {label: arm for arm, label in enumerate(labels)}
    example_of = {name: example for example, name in enumerate(ids)}
    arms, examples, lost = [], [], np.zeros(len(labels), np.int64)
    for part in parts:
        places = np.array([arm_of[label] for label in part.labels], np.int64)
        arms.append(places[part.arms])
        if part.lost is not None:
            lost[places] += part.lost
        if part.example_columns:
            examples.append(np.array([example_of[x] for x in part.ids], np.int64)[part.examples])
    counts = [part.counts for part in parts if part.counts is not None]
    return dataclasses.replace(
        parts[0],
        labels=list(labels),
        arms=np.concatenate(arms),
        values=np.concatenate([part.values for part in parts]),
        rows=np.concatenate([part.rows for part in parts if part.rows is not None]),
        counts=np.concatenate(counts) if counts else None,
        ids=list(ids),
        examples=np.concatenate(examples) if examples else None,
        sets=_joined_sets([part.sets for part in parts if part.sets]),
        share_rows=any(part.share_rows or part.has_ids for part in parts),
        lost=lost if lost.any() else None,
        notes=[f"in {part.table.path}, {note}" for part in parts for note in part.notes],
        parts=parts,
    )


def _joined_sets(parts: list[Numbering]) -> Numbering | None:
    """No set spans two files, so their names may restart in each."""
    if not parts:
        return None
    numbers = [part.numbers * len(parts) + place for place, part in enumerate(parts)]
    return Numbering(np.concatenate(numbers), parts[0].column, max(part.last for part in parts))


def _check_no_shared_cell(data: Measurements) -> None:
    assert data.examples is not None
    cells, files = data.arms * len(data.ids) + data.examples, data.files
    order = cells.argsort(kind="stable")
    for place in np.flatnonzero((np.diff(cells[order]) == 0) & (np.diff(files[order]) != 0)):
        first, second = order[place : place + 2]
        raise ValueError(
            f"{data.paths[files[first]]} and {data.paths[files[second]]} both score "
            f"{', '.join(data.labels[data.arms[first]])!r} on the "
            f"{data.id_in_words(data.examples[first])}: keep the score that was made first. If the "
            "ids restart in each file, pass --example-column file too"
        )


def _check_no_copy(data: Measurements) -> None:
    """An older copy of a log, beside the log itself, would count its rows twice."""
    rows = np.column_stack([data.arms, data.values])
    logs = np.split(rows, np.cumsum([len(part.values) for part in data.parts])[:-1])
    for one, other in itertools.combinations(range(len(logs)), 2):
        size = min(len(logs[one]), len(logs[other]))
        if size >= _LEAST_COPIED and np.array_equal(logs[one][:size], logs[other][:size]):
            raise ValueError(
                f"{data.paths[one]} and {data.paths[other]} begin with the same {size:,} "
                "measurements: leave out the copy or, if they were made twice, join the files"
            )
