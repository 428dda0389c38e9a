"""What `advise` makes of scores on examples: which examples, their weights, and any repeats."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from combandits.agents.base.batches import MAX_BATCH
from combandits.core import checks
from combandits.core.problems.exploration import Problem
from combandits.core.question import checked_answer
from combandits.experiments.advice import Advice, advise
from combandits.experiments.labels import show_labels
from combandits.io.measurements.lists import read_id_table, read_ids
from combandits.io.measurements.long import GROUP_NAMES
from combandits.io.measurements.records import Id, Layout, Measurements
from combandits.io.measurements.weighing import weighing_in
from combandits.io.scores import Scores, scores_in
from combandits.io.seed_files import KeptOrder


@dataclass(frozen=True)
class ExampleTable:
    scores: Scores  # of the cells that have all their repeats
    begun: Scores  # with the others
    weighing: dict[str, Any]  # `Problem`'s groups and weights

    @staticmethod
    def of(
        data: Measurements, layout: Layout, examples: str | None, repeats: int | None
    ) -> "ExampleTable":
        """`examples` and `repeats` are the options of those names."""
        begun, sources = scores_in(data, repeats), data.id_sources
        if examples is None:
            _check_names_all(data, begun)
        elif examples.isdecimal() and not Path(examples).exists():
            size = checks.integer("--examples", int(examples), 1, MAX_BATCH)
            begun = begun.among(list(map(str, range(size))), f"the numbers from 0 to {size - 1}")
        else:
            sources.append(listed := read_id_table(Path(examples), data.id_columns))
            begun = begun.among(read_ids(*listed), f"those of {examples}")
        return ExampleTable(begun.whole(), begun, weighing_in(sources, begun.ids, layout))

    @property
    def repeats(self) -> int:
        return self.begun.runs.needed if self.begun.runs else 1

    def check_runs(self, bounds: tuple[float, float] | None) -> None:
        """A cell's mean would hide a run that is out of bounds."""
        if (runs := self.begun.runs) is None or bounds is None:
            return
        for run in np.flatnonzero((runs.values < bounds[0]) | (runs.values > bounds[1])):
            cell = runs.starts.searchsorted(run, "right") - 1
            raise ValueError(
                f"a score of {self.begun.labels[runs.arms[cell]]!r} on example "
                f"{runs.ids[runs.examples[cell]]!r} is {runs.values[run]}, outside the bounds "
                f"{bounds[0]} to {bounds[1]}: correct the score or the bounds"
            )

    def span(self) -> tuple[float, float]:
        """Bounds for a full table, which has no unknown score for them to hold."""
        if not self.scores.is_full():
            raise ValueError(
                "until each is known, scores on a fixed set of examples need --bounds LOW HIGH, "
                "the least and the greatest that are possible"
            )
        low, high = float(self.scores.scores.min()), float(self.scores.scores.max())
        return low, high if high > low else low + max(abs(low), 1)

    def advice(
        self,
        problem: Problem,
        data: Measurements,
        layout: Layout,
        seed: int | None,
        count: int | None,
        *,
        listed: bool,
    ) -> Advice:
        """In the order of `identify`'s log, or else in the one that is kept beside the table."""
        if seed is not None:
            checks.integer("--seed", seed, 0, 2**64)
        scores, notes = self.scores, [*data.notes, *self._notes()]
        cells = problem, scores.arms, scores.scores
        options: dict[str, Any] = {"examples": scores.examples, "count": count, "listed": listed}
        if data.seed is not None:
            if seed not in (None, data.seed):
                raise ValueError(f"{data.name} was dealt with seed {data.seed}: leave --seed out")
            return advise(*cells, **options, seed=data.seed, notes=notes)
        order = KeptOrder(data, scores, layout, seed, of_population=problem.of_population)
        advice = advise(*cells, **options, seed=order.seed, drawn_late=order.drawn_late)
        order.keep()  # only now, so that correcting a score that was refused costs no order
        return dataclasses.replace(advice, notes=(*notes, *order.notes, *advice.notes))

    def _notes(self) -> list[str]:
        if (runs := self.begun.runs) is None:
            return []
        notes = []
        if runs.needed > 1:
            notes.append(f"each score is the mean of an arm's {runs.needed:,} runs on an example.")
        if runs.counted != runs.names:
            notes.append(
                f"every cell goes by the first runs, {show_labels(runs.counted)}, as it may have "
                "more because those went badly."
            )
        if short := len(self.begun.scores) - len(self.scores.scores):
            notes.append(
                f"{short:,} of the cells have fewer runs, and count only once they have all, as a "
                "run may be missing because it went badly."
            )
        return notes

    def runs_for(self, cells: Sequence[tuple[Any, Id]]) -> list[tuple[Any, ...]]:
        """The cells to score or, with a repeat column, each run that they lack."""
        begun = self.begun
        if begun.runs is None:
            return list(cells)
        pairs = zip(begun.arms.tolist(), begun.examples.tolist(), strict=True)
        places = {(begun.labels[arm], begun.ids[x]): place for place, (arm, x) in enumerate(pairs)}
        return [
            (arm, example, run)
            for arm, example in cells
            for run in begun.runs.lacking(places.get((_text(arm), example)))
        ]


def _text(label: Any) -> str:
    return ", ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _check_names_all(data: Measurements, scores: Scores) -> None:
    if data.seed is not None:
        raise ValueError(
            f"{data.name} names only the examples that identify has scored so far: pass "
            "them all with --examples FILE, or their number"
        )
    if not scores.ids:
        raise ValueError(f"{data.name} names no examples: pass --examples FILE")
    if scores.may_lack_examples() and not data.kept_as:
        raise ValueError(
            f"no arm in {data.name} has a score on every example, so some examples may have "
            "no row yet: pass them all with --examples FILE, or their number"
        )


def check_groups_agree(problem: Problem, data: Measurements, scores: Scores) -> None:
    """Refuse a full table whose answer hangs on whether a column, such as subject, holds groups."""
    if not scores.is_full():
        return
    for name in (name for name in data.unread if name in GROUP_NAMES):
        try:
            groups = weighing_in(data.id_sources, scores.ids, Layout(group=name))["groups"]
        except ValueError:  # the column says something else than each example's group
            continue
        plain, grouped = (
            checked_answer(problem.signed_question, np.average(problem.sign * scores.full(), 1, x))
            for x in (None, dataclasses.replace(problem, groups=groups).example_weights)
        )
        if not np.array_equal(plain, grouped):
            raise ValueError(
                f"{data.name} has one answer by the mean over examples, and another by the mean "
                f"of each {name}'s mean. Pass --ignore-column {name!r} for the first, or "
                f"--group-column {name!r} for the second"
            )
