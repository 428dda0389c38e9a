"""What measurements show, by label: the answer, how sure it is, and each arm's estimate."""

import dataclasses
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from combandits.core.problems.exploration import Problem
from combandits.core.text_table import TextTable, printable, rows_left_out, starred
from combandits.envs.rendering.front import axis_names, interval_text
from combandits.experiments.estimates import LISTED, Estimate, digits_for, listed
from combandits.experiments.labels import show_label
from combandits.experiments.measurements import MeasurementList
from combandits.experiments.plots import draw_against_price, draw_intervals, draw_objectives
from combandits.experiments.summary import examples_in_words, summary_of
from combandits.stats.evidence import BUDGET_DELTA


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What the data show, for `identify` and `advise`. `Identification` describes each field."""

    problem: Problem = field(repr=False)
    answer: tuple[Any, ...]
    certified: bool
    regret_bound: float
    rival: tuple[Any, ...] | None
    lead: float | None
    may_be_tied: bool = False
    settling_epsilon: float | None = None
    ran_out: bool = False
    tied: tuple[Any, ...] = ()
    open: tuple[Any, ...] | None = None
    assumption: str
    contradiction: str | None
    suspected_misfit: str | None = None
    calls: int
    spent: float
    lost: int = 0
    share: float | None = None
    estimates: dict[Any, Estimate] = field(repr=False)
    totals: dict[str, Estimate] = field(default_factory=dict, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Give the findings in a form for JSON.

        Returns:
            Every attribute but `problem` and `measurements`, with None for what is infinite or
            undefined. `estimates` is a list of dicts, each with its label as `arm`, and the
            keys of an estimate, named as in `to_frame`.
        """
        names = [part.name for part in dataclasses.fields(Findings) if part.repr]
        estimates = [
            {"arm": label}
            | dict(zip(self._columns, map(finite_or_none, _flat(estimate)), strict=True))
            for label, estimate in self.estimates.items()
        ]
        fields = {name: finite_or_none(getattr(self, name)) for name in names}
        totals = {
            name: dict(zip(Estimate._fields, map(finite_or_none, total), strict=True))
            for name, total in self.totals.items()
        }
        return fields | {"estimates": estimates, "totals": totals}

    def to_frame(self) -> Any:
        """Give the estimates as a table, with the answer and its closest rivals first.

        Returns:
            A pandas frame indexed by label. Its columns are `in_answer`, `mean`, `low`, `high`,
            `calls`, and `spent` if the problem has costs. Under `quantile=`, `mean` is named
            `median`, `90th percentile` or the like. Several objectives each have a `mean_NAME`,
            a `low_NAME` and a `high_NAME`, where NAME is the objective's name or its number.
        """
        import pandas as pd

        index = pd.Index(list(self.estimates), name="arm", tupleize_cols=False)
        frame = pd.DataFrame(list(map(_flat, self.estimates.values())), index, self._columns)
        answer = set(self.answer)
        frame.insert(0, "in_answer", [label in answer for label in self.estimates])
        if self.problem.costs is not None and self.problem.probes is None:
            frame["spent"] = frame["calls"] * np.asarray(self.problem.costs)
        places = {label: place for place, label in enumerate(self.estimates)}
        return frame.iloc[[places[label] for label in self._listed(None)]]

    def plot(self, ax: Any = None) -> Any:
        """Draw the intervals of the answer and its closest rivals, or of all arms against price.

        With several objectives it draws the front, in up to three pairs of them. Given `ax`, it
        draws the first two objectives there. If totals show no arm's own mean, it draws `totals`.

        Args:
            ax: the Matplotlib axes to draw on; by default those of a new pyplot figure.

        Returns:
            The axes, or the first of several.
        """
        scope = f" on {examples_in_words(self.problem)}" if self.problem.examples else ""
        chance = f"{100 * (1 - (self.problem.delta or BUDGET_DELTA)):.10g}%"
        caption = (
            f"{self.problem.statistic.capitalize()}{scope}; all intervals hold with chance {chance}"
        )
        if self.problem.question.objectives:
            names = axis_names(self.problem)
            return draw_objectives(ax, self.estimates, set(self.answer), names, caption)
        shown, prices = self._listed(LISTED), getattr(self.problem.question, "prices", None)
        answer = set(self.answer)
        if self.totals and not any(arm.is_known for arm in self.estimates.values()):
            shown, answer, caption = self.totals, {"answer"}, caption.replace("Mean", "Mean total")
        if ax is None:
            from matplotlib import pyplot

            height = 1 + len(shown) / 4 if prices is None else 4
            ax = pyplot.subplots(figsize=(6.5, height), layout="constrained")[1]
        if isinstance(prices, np.ndarray):
            draw_against_price(ax, self.estimates, prices, answer, caption)
        else:
            draw_intervals(ax, shown, answer, caption)
        return ax

    def __str__(self) -> str:
        return printable("\n".join([*self.summary(), "", str(self.table())]))

    def _repr_html_(self) -> str:
        title, *lines = self.summary()
        table = self.table()
        return dataclasses.replace(table, title=title, notes=table.notes + lines).to_html()

    def summary(self) -> list[str]:
        """Say in words what was found.

        Returns:
            The lines that are printed above the table.
        """
        return summary_of(self)

    @property
    def _columns(self) -> list[str]:
        if objectives := self.problem.question.objectives:
            return [
                *(f"{x}_{name}" for name in objectives.names for x in Estimate._fields[:3]),
                "calls",
            ]
        return [self.problem.statistic, *Estimate._fields[1:]]

    def _listed(self, most: int | None) -> dict[Any, Estimate]:
        labels = listed(self.estimates, self.problem.sign, self.answer, self.rival or (), most)
        return {label: self.estimates[label] for label in labels}

    def _figures(self, estimates: list[Estimate]) -> tuple[list[str], list[list[str]]]:
        """The names of the table's columns of numbers, and each estimate's cells in them."""
        if self.problem.question.objectives:
            rows = [list(map(interval_text, mean, low, high)) for mean, low, high, _ in estimates]
            return axis_names(self.problem), rows
        digits = digits_for(estimates)
        rows = [[f"{x:.{digits}g}" if arm.is_known else "-" for x in arm[:3]] for arm in estimates]
        return [self.problem.statistic, "low", "high"], rows

    def table(self) -> TextTable:
        """Lay out the answer's arms, each with a star, then its closest rival, then the others.

        Returns:
            The printed table, of at most 30 arms.
        """
        shown, answer, rows = self._listed(LISTED), set(self.answer), []
        names, figures = self._figures(list(shown.values()))
        for (label, estimate), cells in zip(shown.items(), figures, strict=True):
            rows.append(
                [starred(show_label(label), label in answer), f"{estimate.calls:,}", *cells]
            )
        header = [starred("arm"), "calls", *names]
        notes = rows_left_out(len(self.estimates) - len(shown))
        if self.problem.probes is not None:  # no arm is called
            header, *rows = [[name, *numbers] for name, _, *numbers in (header, *rows)]
        if self.problem.is_linear:
            notes += self._on_the_model(shown.values())
        elif len(shown) > 2 and self.share == 1:
            notes.append("The rows are not in order of rank.")
        elif len(shown) > 2:
            rough = f"a rough {self.problem.statistic}"
            notes.append(f"This is no ranking: an arm that was soon ruled out has {rough}.")
        if self.problem.of_population or (self.problem.examples and self.problem.budget):
            notes.append("Means are adjusted for how hard each arm's examples were for the others.")
        return TextTable("", header, rows, notes)

    def _on_the_model(self, shown: Iterable[Estimate]) -> list[str]:
        known, notes = [arm.is_known for arm in shown], []
        if any(known):
            warning = (
                ", so do not trust them" if self.contradiction else ", not from an arm's own calls"
            )
            notes.append(f"Means and intervals come from the linear model{warning}.")
        if self.calls and not all(known):
            notes.append("A dash means that the measurements cannot show that arm's own mean.")
        return notes


@dataclass(frozen=True, kw_only=True)
class Identification(Findings):
    """What `identify` found, and what it measured.

    It prints as a summary and a table, and shows as a table in a notebook. With `examples`, every
    mean is over exactly those or, under `scope="population"`, is the expected score on a new one.
    Under a budget, the bound and intervals are at δ = 0.05.

    Attributes:
        answer: the labels of the best set so far, or of the answer to another question.
        certified: whether it is within ε of optimal, with error at most δ. Under a budget, only
            if the scores of a table leave no doubt at all.
        regret_bound: how far from optimal the answer could still be. It may be infinite while an
            arm lacks data.
        rival: the labels of the set that could gain the most on the answer, or None.
        lead: the answer's lead over the rival, as measured.
        may_be_tied: whether that lead is within 2.5 standard errors, as a tie would leave it.
        settling_epsilon: if not certified, an ε at which these data would be. It is at least
            `regret_bound`, so taking it adds no chance of error.
        ran_out: under `scope="population"`, whether the examples ran out before a certificate.
            `regret_bound` is then the ε that they support.
        tied: on a table, the labels outside the answer that are known to tie with some inside.
        open: for a question that is no best set, the labels whose side is still in doubt. Under
            `Threshold` and `NonInferior`, every other arm's side is certified.
        assumption: what a certificate takes on trust, in words.
        contradiction: what the data show against the stated noise or a linear model, or None.
        suspected_misfit: if only a doubt about a linear model delays the certificate, that doubt.
        calls: the number of measurements, scores or rounds.
        spent: their price by the problem's `costs`, or else their number.
        lost: the number of values that were asked for and never came, at most. They count against
            no cap or budget.
        share: with `examples`, the share of all arms' scores that was needed.
        estimates: for each label, its estimated `mean`, the interval from `low` to `high`, and its
            `calls`. All intervals hold together with probability 1 − δ. So they may overlap even
            when the answer is certified, for which only the rivals must be ruled out. For a
            population, or on a table under a budget, the estimate allows for how hard the arm's
            examples were for the others, so it may differ from the plain average of its scores.
            Under `quantile=`, `mean` and the interval are those of the quantile. With several
            objectives, `mean`, `low` and `high` are tuples, as is each measurement's value.
            With `features` or totals they come from the model, so an arm needs no calls. One
            whose own mean the measurements cannot show, such as a link of a route, has NaN.
        totals: under full-bandit feedback, such estimates of the totals of the "answer" and of its
            "closest rival".
        measurements: each `(arm, value)`, or `(arms, values)` of a round, or `(arms, total)`, in
            the order requested; with `examples`, each `(arm, example, value)` as it arrived.
            `identify` can go on from them. `measurements.lost` counts each label's lost calls.
        problem: the problem that was solved.

    Example:
        >>> import combandits as cb
        >>> from combandits.oracles import TopK
        >>> speed = {"walk": 0.1, "cycle": 0.9}
        >>> problem = cb.Problem(TopK(2, 1, labels=speed), bounds=(0, 1), delta=0.05)
        >>> found = cb.identify(problem, speed.get)
        >>> found.answer, found.certified, found.estimates["cycle"].mean
        (('cycle',), True, 0.9)
        >>> found.to_frame().columns.tolist()
        ['in_answer', 'mean', 'low', 'high', 'calls']
    """

    measurements: MeasurementList = field(repr=False)


def _flat(estimate: Estimate) -> tuple[Any, ...]:
    """With several objectives: the first one's mean, low and high, then the next one's."""
    if not isinstance(estimate.mean, tuple):
        return estimate
    return *itertools.chain(*zip(*estimate[:3], strict=True)), estimate.calls


def finite_or_none(value: Any) -> Any:
    """`value`, or None in place of a float that is infinite or undefined."""
    return None if isinstance(value, float) and not math.isfinite(value) else value
