"""What a log of measurements shows, and what to measure next."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from combandits.agents.challenger.agent import Challenger, neediest_arms
from combandits.agents.ledger.cells import CellLedger
from combandits.core.arrays import Floats, Ints, ints
from combandits.core.problems.exploration import Problem
from combandits.core.tally import Tally
from combandits.experiments.assess import findings_of
from combandits.experiments.findings import Findings
from combandits.experiments.labels import show_label, show_labels, show_some_labels
from combandits.experiments.round_sizes import next_round
from combandits.questions import NonInferior
from combandits.stats.examples.tally import ExampleTally
from combandits.stats.noise.models import noise_of
from combandits.stats.stopping.build import proven_rule

_FEW = 5  # measurements that are suggested by default
_MOST_SHOWN = 100  # of one arm's examples in a whole round
_LOOKS, _ARMS_LOOKED_AT = 400, 20_000  # the most tests of a log's earlier rows, and their work


class EarlierCertificate(NamedTuple):
    row: int  # counted from the one below the header, which is 1
    answer: tuple[Any, ...]


@dataclass(frozen=True, kw_only=True)
class Advice(Findings):
    """Findings, and what to do next."""

    next: tuple[Any, ...]  # with repeats; empty if certified or contradicted
    notes: tuple[str, ...]  # on how the log was read
    earlier: EarlierCertificate | None = None  # if a part of the log certifies, but not all of it

    def to_dict(self) -> dict[str, Any]:
        earlier = self.earlier and self.earlier._asdict()
        own = {"next": self.next, "notes": self.notes, "earlier_certificate": earlier}
        return own | super().to_dict()

    def summary(self) -> list[str]:
        lines = [*super().summary(), *self._on_certificates(), *self._wanted()]
        return lines + [f"Note: {note}" for note in self.notes]

    def _wanted(self) -> list[str]:
        repeats = Counter(self.next).items()
        wanted = [
            f"{show_label(arm)} ({n} times)" if n > 1 else show_label(arm) for arm, n in repeats
        ]
        return [f"Measure next: {', '.join(wanted)}"] if wanted else []

    def _on_certificates(self) -> list[str]:
        lines = []
        if self.earlier:
            lines.append(
                f"Row {self.earlier.row:,} below the header certified "
                f"{show_labels(self.earlier.answer)}, and later rows have weakened the evidence. "
                + (
                    "That certificate stands, if the rows are in the order measured."
                    if self.earlier.answer == self.answer
                    else "They favour another answer: check for drift, or rows that were sorted."
                )
            )
        if (self.certified or self.earlier) and not self.totals and self._intervals_overlap():
            lines.append(
                "The intervals may overlap even so: they must hold for every arm at once and on "
                "both sides, while a certificate has only to rule out the rivals."
            )
        return lines

    def _intervals_overlap(self) -> bool:
        answer, contested = set(self.answer), self.problem.question.contested
        inside = np.array([label in answer for label in self.estimates])
        ends = np.array([(arm.low, arm.high) for arm in self.estimates.values()])
        ours, theirs = ends[inside & contested], ends[~inside & contested]
        return any(((theirs[:, 0] < high) & (low < theirs[:, 1])).any() for low, high in ours)


@dataclass(frozen=True, kw_only=True)
class ScoreAdvice(Advice):
    """On a fixed set of examples. `next` holds pairs of an arm's label and an example's id."""

    seed: int
    examples_listed: bool  # or else they are only those that the table names
    ruled_out: tuple[Any, ...]  # the arms that are certain not to be needed in the answer
    is_whole_round: bool  # or else the user chose the size of `next`

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "next": [{"arm": arm, "example": example} for arm, example in self.next],
            "notes": (*self._scope(), *self.notes),
            "ruled_out": self.ruled_out,
            "scope": self.problem.scope,
            "examples": self.problem.n_examples,
            "examples_listed": self.examples_listed,
            "seed": self.seed,
        }

    def summary(self) -> list[str]:
        answer, *rest = super().summary()
        return [answer, *self._scope(), *rest]

    def _scope(self) -> list[str]:
        link = "rests on" if self.problem.of_population else "is about"
        line = (
            f"The answer {link} only the {self.problem.n_examples:,} examples that the table "
            "names. If there are more, pass them all with --examples FILE."
        )
        return [] if self.examples_listed else [line]

    def _wanted(self) -> list[str]:
        if not self.next:
            return []
        examples = defaultdict(list)
        for arm, example in self.next:
            examples[arm].append(example)
        lines = [f"Ruled out: {show_labels(self.ruled_out)}"] if self.ruled_out else []
        is_cut = self.is_whole_round and max(map(len, examples.values())) > _MOST_SHOWN
        show = show_some_labels if is_cut else show_labels
        lines.append("Score next (--csv lists them all):" if is_cut else "Score next:")
        return lines + [f"  {show_label(arm)} on {show(x)}" for arm, x in examples.items()]


def advise(
    problem: Problem,
    arms: Ints,
    values: Floats,
    *,
    count: int | None,
    examples: Ints | None = None,
    seed: int = 0,
    drawn_late: bool = False,
    listed: bool = True,
    counts: Floats | None = None,
    lost: Ints | None = None,
    rows: Ints | None = None,
    notes: Sequence[str] = (),
) -> Advice:
    """Advice on the next measurements, from these alone.

    Args:
        problem: one at fixed confidence.
        arms: the arm of each value.
        values: the measurements, in the order made.
        count: how many more to suggest. By default it is a few or, on examples, a whole round.
        examples: on a fixed set of examples, that of each value.
        seed: it fixes the order in which those are dealt.
        drawn_late: whether some were scored before that, and so are in turn only by luck.
        listed: False if the problem's examples are only those that a table happens to name.
        counts: if given, each value is the mean of this many measurements.
        lost: each arm's calls that gave no value.
        rows: each value's row in its file, from 0. If given, and no call can have been lost,
            earlier rows are tested too.
        notes: lines to pass on.

    Raises:
        ValueError: if a score is outside the bounds, or there are `counts` and σ is unknown.
    """
    agent, labels = Challenger(problem, seed), problem.question.labels
    tally, contested = agent.tally, problem.question.contested
    if counts is not None and (counts > 1).any():
        weigh(problem, tally, arms, values, counts)
        rows = None
    else:
        agent.ledger.load(arms, ints(0) if examples is None else examples, values)
    if drawn_late and isinstance(agent.ledger, CellLedger):
        agent.ledger.allow_for_ease()
    if isinstance(tally, ExampleTally) and tally.head_starts[tally.known < tally.n_examples].any():
        notes = [*notes, "means are adjusted for how hard each arm's examples were for the others."]
    if lost is not None:
        tally.lost[:] = lost
    findings = findings_of(problem, tally)
    is_open = not (findings.certified or findings.contradiction)
    fields: dict[str, Any] = vars(findings) | {"notes": (*notes, *notes_on(findings))}
    if examples is not None:
        losers = np.flatnonzero(~agent.in_running()) if problem.asks_best_set else ()
        ruled_out = tuple(labels[arm] for arm in losers)
        cells = []
        if is_open and count is None:
            cells = next_round(agent)
        elif is_open:
            cells = agent.ask(count)
        fields["next"] = tuple((labels[arm], problem.examples[example]) for arm, example in cells)
        fields["is_whole_round"] = count is None
        return ScoreAdvice(**fields, seed=seed, examples_listed=listed, ruled_out=ruled_out)
    batch: list[int] = []
    if is_open:
        count = _FEW if count is None else count
        batch = neediest_arms(problem, tally, count) if problem.plays_sets else agent.ask(count)
        if rows is not None and lost is None and tally.counts[contested].all():
            fields["earlier"] = _earlier_certificate(problem, arms, values, rows)
    return Advice(**fields, next=tuple(labels[arm] for arm in batch))


def notes_on(findings: Findings) -> list[str]:
    problem, notes = findings.problem, []
    if problem.examples is None and not problem.question.contested.any():
        notes.append("these arms allow only one set. Name any others with --arms.")
    gate = problem.question
    is_unpaired = isinstance(gate, NonInferior) and not gate.is_paired
    if (problem.dependent or is_unpaired) and not findings.certified:
        notes.append("arms measured together may be dependent. If not, --independent saves calls.")
    return notes


def weigh(problem: Problem, tally: Tally, arms: Ints, values: Floats, counts: Floats) -> None:
    """Give each value the weight of its count. The tally keeps the values' range."""
    if problem.quantile is not None:
        raise ValueError("means and counts say nothing of a quantile: give each measurement a row")
    if problem.sigma == "unknown":
        raise ValueError("means hide the noise's size: with counts, pass --sigma S or --bounds")
    totals = np.bincount(arms, counts, problem.n_probes).astype(float)
    if totals.sum() > 2**62:
        raise ValueError(f"the counts must add up to at most {2**62:,}")
    means = np.bincount(arms, counts * values, problem.n_probes) / np.maximum(totals, 1)
    between = np.bincount(arms, counts * (values - means[arms]) ** 2, problem.n_probes)
    tally.record_all(arms, values)
    tally.counts[:], tally.means[:] = totals, means
    tally.squares[:] = np.maximum(between, noise_of(problem).assumed_squares(totals, means))
    tally.recount()


def _earlier_certificate(
    problem: Problem, arms: Ints, values: Floats, rows: Ints
) -> EarlierCertificate | None:
    """The last row, of those tried, up to which the log certifies. The test holds at any row."""
    if _looks_sorted(arms, values):
        return None
    tally, found, told = Tally.of(problem), None, 0
    tally.reserve(len(values))
    search = proven_rule(problem, tally)
    looks = int(np.clip(_ARMS_LOOKED_AT / problem.n_arms, 4, _LOOKS)) // 2
    spread = np.geomspace(1, len(rows), looks).astype(np.int64) - 1
    tried = np.union1d(rows[spread], rows[-looks:])
    for row, end in zip(tried.tolist(), rows.searchsorted(tried, "right").tolist(), strict=True):
        tally.record_all(arms[told:end], values[told:end])
        told = end
        if end < len(rows) and search.passes():
            answer = tuple(problem.question.labels[arm] for arm in np.flatnonzero(search.answer))
            found = EarlierCertificate(row + 1, answer)
    return found


def _looks_sorted(arms: Ints, values: Floats) -> bool:
    """Whether the rows are grouped by arm or ordered by value, so that the first are no sample."""
    if len(arms) < 2:
        return True
    grouped = np.count_nonzero(arms[1:] != arms[:-1]) <= arms.max()
    return bool(grouped or (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all())
