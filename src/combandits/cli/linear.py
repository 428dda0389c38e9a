"""What `advise` reads where means are linear: features, probes and sets' totals."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from combandits.core.problems.exploration import Problem
from combandits.core.problems.features import categories_of
from combandits.core.question import Question
from combandits.experiments.advice import Advice
from combandits.experiments.labels import show_some_labels
from combandits.experiments.linear.advice import linear_advice
from combandits.io.logs.call_log import ARM, PROBE
from combandits.io.measurements.features import FeatureTable, categories_in
from combandits.io.measurements.lists import ids_of, read_arms
from combandits.io.measurements.read import reordered
from combandits.io.measurements.records import Layout, Measurements
from combandits.io.tables.cells import is_number
from combandits.io.tables.labels import column_name, plain
from combandits.io.tables.table import Label

Ask = Callable[[Measurements], tuple[Question, Measurements]]  # the question about some arms


@dataclass(frozen=True)
class LinearOptions:
    """The options that give a problem a linear model."""

    features: Path | None
    probes: Path | None
    set_column: str | None
    order_column: str | None

    def __post_init__(self) -> None:
        if self.probes and (self.set_column or not self.features):
            raise ValueError("--probes goes with --features, and without --set-column")
        if self.order_column is not None and not (self.features or self.set_column):
            raise ValueError("--order-column goes with --features or --set-column")

    def log_layout(self, layout: Layout) -> Layout:
        """The table of features, or of probes, also lists all that the log may name."""
        if self.features and layout.arms:
            raise ValueError("--features names every arm: leave --arms out")
        for option, column in (("set", self.set_column), ("order", self.order_column)):
            if column is not None and (layout.wide or layout.count or layout.on_examples):
                raise ValueError(f"--{option}-column goes with a plain log")
        if self.order_column is not None:
            layout = dataclasses.replace(layout, order=column_name(self.order_column))
        if self.set_column is not None:
            return dataclasses.replace(
                layout, sets=column_name(self.set_column), arms=self.features or layout.arms
            )
        if self.probes:
            own = [x for x in layout.label_choices if len(x) == 1 and x != ARM]
            layout = dataclasses.replace(layout, label_choices=(*own, PROBE))
        return dataclasses.replace(layout, arms=self.probes or self.features or layout.arms)

    def posed(
        self, data: Measurements, layout: Layout, ask: Ask
    ) -> tuple[Question, Measurements, dict[str, Any]]:
        """The question, the data with a label for each arm or probe, and options for `Problem`.

        `layout` is the one that the user gave.
        """
        options: dict[str, Any] = {} if data.sets is None else {"feedback": "full-bandit"}
        if not self.features:
            if options and layout.arms:
                data = _in_order(data, read_arms(layout.arms, data.columns))
            elif data.order:
                data = _in_order(data, sorted(data.labels))
            return *ask(data), options
        if data.example_columns:
            raise ValueError(
                "--features needs independent samples, not a fixed set of examples. If each row is "
                "a fresh draw, leave out the examples' column with --ignore-column"
            )
        choices = tuple(dict.fromkeys([*layout.label_choices, ARM]))
        if not self.probes:
            choices = tuple(x for x in choices if len(x) == min(len(data.columns), 2))
        tables = [FeatureTable.read(self.features, choices)]
        if self.probes:
            tables.append(FeatureTable.read(self.probes, (data.columns, PROBE, ARM)))
        categories = categories_in(tables)
        frames = [table.frame(categories, layout.decimal) for table in tables]
        data = arms = _in_order(data, tables[-1].labels)
        if self.probes:
            question, arms = ask(tables[0].without_measurements())
            options["probes"] = _rows_of(data.labels, tables[1], frames[1])
            options["probes"].index = ids_of(data.labels)
        else:
            question, arms = ask(data)
            data = arms
        options["features"] = _rows_of(arms.labels, tables[0], frames[0])
        data.notes.append(_how_read(frames))
        return question, data, options


def _in_order(data: Measurements, listed: list[Label]) -> Measurements:
    """The batches depend on the order of the arms, which must not change as the log grows."""
    if data.by_identify:  # it lists them at its top
        return data
    places = {tuple(map(plain, x)): place for place, x in enumerate(listed)}
    places |= {label: place for place, label in enumerate(listed)}
    return reordered(data, sorted(data.labels, key=lambda x: places.get(x, len(listed))))


def _rows_of(labels: list[Label], table: FeatureTable, frame: Any) -> Any:
    places = {tuple(map(plain, x)): place for place, x in enumerate(table.labels)}
    places |= {label: place for place, label in enumerate(table.labels)}
    for label in labels:
        if label not in places:
            raise ValueError(f"{table.table.path} has no row for {', '.join(label)!r}")
    rows = frame.iloc[[places[label] for label in labels]]
    return rows.set_axis(range(len(rows)))


def _how_read(frames: list[Any]) -> str:
    import pandas as pd

    frame = pd.concat(frames)
    categories = categories_of(frame)
    numbers = [name for name in frame if name not in categories]
    parts = [f"as categories: {show_some_labels(categories)}"] if categories else []
    if numbers:
        parts.append(f"as numbers: {show_some_labels(numbers)}")
    note = f"features read {'; '.join(parts)}."
    for name in categories:
        texts = [x for x in dict.fromkeys(frame[name].astype(str)) if not is_number(x)]
        if 0 < len(texts) < frame[name].nunique() / 2:
            note += f" Among the numbers of {name}, {texts[0]!r} is a category of its own."
    if not categories and frame.nunique().min() > 1:
        note += " The model has no constant term, unless you add a column of ones."
    return note


def _on_order(data: Measurements) -> str:
    if data.counts is not None:
        remedy = "give each measurement a row, and pass --order-column"
    elif data.order is None:
        remedy = "number the rows in the order measured, and pass that column as --order-column"
    else:
        remedy = "fill in the calls that have no value"
    return f"a sharper test needs less than half the measurements. For that, {remedy}."


def on_linear_samples(problem: Problem, data: Measurements, count: int | None) -> Advice:
    return linear_advice(
        problem,
        data.arms,
        np.arange(len(data.arms)) if data.sets is None else data.sets.numbers,
        data.values,
        count=count,
        counts=data.counts,
        lost=data.lost,
        in_order=data.in_order,
        notes=data.notes,
        if_open=[_on_order(data)] if data.in_order is None else [],
    )
