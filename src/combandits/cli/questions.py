"""The questions that `advise` asks besides the best set, and the exit status of a gate."""

import sys
from dataclasses import dataclass
from pathlib import Path

from combandits.cli.advice_files import amounts_of
from combandits.core.question import Question
from combandits.experiments.findings import Findings
from combandits.experiments.labels import show_some_labels
from combandits.io.measurements.records import Layout, Measurements
from combandits.io.tables.labels import plain
from combandits.questions import Cheapest, NonInferior, Pareto, Threshold

PASSED, FAILED, UNDECIDED = 0, 1, 3  # 2 is for bad input


@dataclass(frozen=True)
class QuestionOptions:
    """The options that name such a question."""

    above: float | None
    no_worse_than: str | None
    cheapest: Path | None
    front: Path | None
    margin: float | None
    exit_code: bool

    def __post_init__(self) -> None:
        takes_margin = self.no_worse_than is not None or self.cheapest is not None
        if takes_margin and self.margin is None:
            raise ValueError("pass --margin too: how much worse an arm may be, such as 0.01")
        if self.margin is not None and not takes_margin:
            raise ValueError("--margin goes with --no-worse-than or --cheapest")
        if self.exit_code and self.above is None and self.no_worse_than is None:
            raise ValueError("--exit-code goes with --above or --no-worse-than")

    @property
    def count(self) -> int:
        """How many questions are asked."""
        options = self.above, self.no_worse_than, self.cheapest, self.front
        return sum(option is not None for option in options)

    def on(self, data: Measurements, layout: Layout) -> Question:
        if not data.labels:
            raise ValueError(f"{data.name} names no arms: add rows, or pass --arms FILE")
        names = [label[0] if len(label) == 1 else label for label in data.labels]
        if self.above is not None:
            return Threshold(names, self.above)
        if (baseline := self.no_worse_than) is not None:
            baseline = baseline if baseline in names else plain(baseline)
            return NonInferior(names, baseline, self.margin or 0.0)
        path = self.cheapest or self.front
        assert path is not None
        prices = dict(zip(names, amounts_of(data, path, layout, "price"), strict=True))
        return (
            Cheapest(prices, self.margin or 0.0) if self.cheapest else Pareto(names, prices=prices)
        )


def exit_status(findings: Findings) -> int:
    """An arm that is not open is certified to be on its side, even while others are open."""
    question = findings.problem.question
    judged = set(question.labels)
    if isinstance(question, NonInferior):
        judged.remove(question.baseline)
    if findings.open is None:  # the data contradict the noise
        return UNDECIDED
    if failed := judged - {*findings.answer, *findings.open}:
        print(f"Certified to fail: {show_some_labels(sorted(failed, key=str))}.", file=sys.stderr)
        return FAILED
    return PASSED if findings.certified else UNDECIDED
