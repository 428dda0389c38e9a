"""All that a pure-exploration agent may know."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from combandits.core import checks
from combandits.core.arrays import Floats
from combandits.core.families.oracle import Oracle
from combandits.core.judge import NO_ARM
from combandits.core.problems.arguments import FEEDBACKS, Sampled, check_arguments
from combandits.core.question import Question

MONEY_ROUNDING = 1e-9  # of a budget, so that ten pulls at 0.1 fit in 1


class FeedbackError(checks.UnsuitableError):
    """An agent plays single arms where the problem plays sets, or the other way round."""


@dataclass(frozen=True, init=False)
class Problem:
    """What to find, how sure to be, and what is known of the noise. It is all that an agent knows.

    Pass exactly one of `delta` and `budget`, and state the noise in one of three ways:

    - `sigma`, for σ-sub-Gaussian samples: a known instrument, or a simulation.
    - `bounds`, or `noise="bernoulli"`, which assumes nothing else: scores, rates, skewed values
      and rare events. With `sigma` too, the test uses σ and the bounds only check the data.
    - `noise="gaussian"` with `sigma="unknown"`, if each arm's samples are Gaussian, with a σ of
      its own. Timings and other values with rare extremes are not: an arm with a rare jackpot
      looks steady, and is dropped. It needs about ten samples of each arm, or 50 if all are equal.

    The proven test, and agents under a budget, take all three. The published tests use σ, or half
    the range of `bounds`, and refuse `sigma="unknown"`.

    Or pass `quantile`, which needs no noise model: timings, and other values with heavy tails.

    Wherever there is a number for each arm, a dict or Series is read by label, and a list in order.
    If samples have several objectives, `sigma` and `bounds` are one for all of those, or one for
    each, with None for an objective whose noise the other states.

    Args:
        question: what is wanted: an `Oracle`, such as `TopK`, for the best set of its family, or
            another `Question`.
        oracle: another name for `question`. The attribute raises unless that is an `Oracle`.
        noise: "subgaussian", "gaussian" or "bernoulli", or a subclass of `NoiseModel`.
        sigma: the noise's scale: a number, one for each arm, or "unknown". At most 10⁹⁰.
        bounds: (low, high), if every sample lies between them.
        delta: the chance of error allowed. This setting is called fixed confidence.
        budget: the number of pulls allowed or, with `costs`, the money.
        costs: the price of one sample: a number, or one for each arm. `Challenger` then saves
            money, not pulls.
        epsilon: an answer within this of the optimum's value is correct. If the optimum may be
            tied, fixed confidence needs it to be positive, except on `examples`.
        sense: "max" for the heaviest set, "min" for the lightest.
        examples: a count, or distinct ids, if each sample is an arm's score on one of a fixed set
            of examples. It needs `bounds`. A count may be up to 50 million, and a list may hold
            10 million ids.
        scope: what an answer on `examples` is about. Under "table", an arm's mean is its mean over
            exactly these. Under "population" they are a random sample, on which no arm was tuned,
            and its mean is its expected score on a new one. Scores may then be random.
        repeats: on `examples`, a cell's score is the mean of this many calls. Each is paid for.
        weights: how much each example counts in an arm's mean: a list, or a dict by id. An example
            of weight 0 is never asked for. For the table scope only.
        groups: each example's group, such as its subject: a list, or a dict by id. An arm's mean is
            then the mean of its groups' means, within which any `weights` apply.
        feedback: "single" if a step pulls one arm. "semi-bandit" if it is a round, which plays an
            admissible set and samples each of its arms; `budget` then counts rounds. "full-bandit"
            if a round shows only the set's total. `sigma` and `bounds` are then the total's.
        features: a row for each arm, if its mean is that row times one unknown vector. Every sample
            then tells of all arms. It may be a data frame, whose columns of text are categories:
            each has an effect of its own, and an arm's effects add up. In such a frame, a column
            of at most 8 different numbers is read as categories too.
        probes: rows like those of `features`, which are measured in place of the arms. A step then
            names a probe, and `sigma` and `costs` are the probes'. A dict or a frame names them.
        independent: whether the noise of the arms in one round is independent. True saves rounds,
            and voids the guarantee if it is not so.
        quantile: judge each arm by this quantile in place of its mean: 0.5 for the median, or 0.9
            for the 90th percentile, under either sense. That is the least value that at least this
            share of its samples do not exceed. It takes single pulls on a stream, and `TopK` or a
            question that is no oracle. Under `TopK`, an answer is correct if no arm outside it
            beats one inside by more than `epsilon`.

    Each argument is a read-only attribute too.

    Raises:
        ValueError: if an argument is out of range, or does not go with another.
        TypeError: if one has the wrong type.

    Example:
        >>> import combandits as cb
        >>> from combandits.oracles import TopK
        >>> problem = cb.Problem(TopK(5, 2), bounds=(0, 10), delta=0.05, sense="min")
        >>> problem.n_arms, problem.sign, problem.sigmas.tolist()
        (5, -1.0, [5.0, 5.0, 5.0, 5.0, 5.0])
    """

    question: Question
    noise: str | type
    sigma: float | Sequence[float] | Floats | str | None
    bounds: tuple[float, float] | None
    delta: float | None
    budget: float | None
    costs: float | Sequence[float] | None
    epsilon: float
    sense: str
    examples: Any  # a range, a tuple or None
    feedback: str
    independent: bool
    quantile: float | None
    scope: str
    repeats: int
    weights: Any  # a tuple in the order of `examples`, or None
    groups: Any
    features: Any = dataclasses.field(compare=False)  # a matrix of numbers, or None
    probes: Any = dataclasses.field(compare=False)  # the same; a frame if they have labels
    _rows_digest: bytes = dataclasses.field(init=False, repr=False)  # compared in their place

    def __init__(
        self,
        question: Question | None = None,
        *,
        noise: str | type = "subgaussian",
        sigma: float | Sequence[float] | Mapping[Any, float] | Floats | str | None = None,
        bounds: tuple[float, float] | None = None,
        delta: float | None = None,
        budget: float | None = None,
        costs: float | Sequence[float] | Mapping[Any, float] | Floats | None = None,
        epsilon: float = 0.0,
        sense: str = "max",
        examples: Any = None,
        feedback: str = "single",
        independent: bool = False,
        quantile: float | None = None,
        scope: str = "table",
        repeats: int = 1,
        weights: Sequence[float] | Mapping[Any, float] | Floats | None = None,
        groups: Sequence[Any] | Mapping[Any, Any] | None = None,
        features: Any = None,
        probes: Any = None,
        oracle: Oracle | None = None,
    ) -> None:
        arguments = locals()
        for name in PROBLEM_OPTIONS:
            object.__setattr__(self, name, arguments[name])
        object.__setattr__(self, "question", question if oracle is None else oracle)
        check_arguments(self)

    def by_objective(self) -> list["Problem"]:
        """For each of several objectives, a problem with its noise and its sense.

        :meta private:
        """
        objectives, arms, parts = self.question.objectives, Sampled(self.question.labels), []
        assert objectives
        sigmas, bounds = objectives.sigmas(self.sigma), objectives.bounds(self.bounds)
        for own_sense, sigma, ends in zip(objectives.senses, sigmas, bounds, strict=True):
            sense = "max" if own_sense == self.sense else "min"
            noise: dict[str, Any] = {"noise": self.noise, "sigma": sigma, "bounds": ends}
            parts.append(
                Problem(arms, **noise, sense=sense, delta=self.delta, budget=self.max_steps)
            )
        return parts

    @property
    def oracle(self) -> Oracle:
        """The question, for an agent or a test that can only find a family's best set."""
        return self.required_oracle("this")

    def required_oracle(self, user: str) -> Oracle:
        if not isinstance(self.question, Oracle):
            raise self.unsuited(user, "the best set of a family, such as TopK")
        self.required_means(user)
        return self.question

    def unsuited(self, user: str, needed: str) -> checks.UnsuitableError:
        """The error for an agent that needs another question.

        :meta private:
        """
        return checks.UnsuitableError(
            f"{user} needs {needed}, but the problem asks {type(self.question).__name__}: "
            "Challenger and Uniform take any question, by single pulls"
        )

    @property
    def asks_best_set(self) -> bool:
        """Whether the question is an `Oracle`, and is about means."""
        return isinstance(self.question, Oracle) and self.quantile is None

    @property
    def paired_arm(self) -> int:
        """A gate's baseline, if the evidence is on the differences from it; else `NO_ARM`.

        In a population every arm is paired with every other, so no baseline follows a candidate.

        :meta private:
        """
        is_paired = self.quantile is None and not self.of_population
        return self.question.paired_arm if is_paired else NO_ARM

    @property
    def signed_question(self) -> Question:
        """The question to ask of `sign * means`, or of `sign * quantiles`."""
        question = self.question if self.quantile is None else self.question.of_quantiles()
        return question if self.sense == "max" else question.mirrored()

    @property
    def statistic(self) -> str:
        """What arms are judged by, in words: "mean", "median", "90th percentile" and so on."""
        if self.quantile is None:
            return "mean"
        if self.quantile == 0.5:
            return "median"
        percent = f"{100 * self.quantile:.12g}"
        endings = {} if percent in ("11", "12", "13") else {"1": "st", "2": "nd", "3": "rd"}
        return f"{percent}{endings.get(percent[-1], 'th')} percentile"

    @property
    def n_arms(self) -> int:
        """The number of arms."""
        return self.question.n_arms

    @property
    def sampled(self) -> Question:
        """Whatever has the number and the labels of what a pull can name: arms, or probes.

        :meta private:
        """
        sampled: Question = vars(self).get("_probes", self.question)
        return sampled

    @property
    def n_probes(self) -> int:
        """How many things a pull can name: the `probes`, or else the arms."""
        return self.sampled.n_arms

    @property
    def n_examples(self) -> int:
        """How many examples count, which those of weight 0 do not; 0 without a fixed set."""
        return int(vars(self).get("_n_weighted", len(self.examples or ())))

    @property
    def example_weights(self) -> Floats | None:
        """In proportion to how much each example counts, by `weights` and `groups`.

        It is None if all count the same.
        """
        return vars(self).get("_example_weights")

    @property
    def of_population(self) -> bool:
        """Whether the answer is about new examples, of which `examples` are a sample."""
        return self.scope == "population"

    @property
    def plays_sets(self) -> bool:
        """Whether a step plays a whole set: the feedback is semi-bandit or full-bandit."""
        return self.feedback != "single"

    @property
    def sees_totals(self) -> bool:
        """Whether the feedback is full-bandit."""
        return self.feedback == "full-bandit"

    @property
    def is_linear(self) -> bool:
        """Whether the arms have `features`, or the feedback is full-bandit."""
        return self.features is not None or self.sees_totals

    @property
    def dependent(self) -> bool:
        """Whether samples of different arms may depend on each other."""
        return self.feedback == "semi-bandit" and not self.independent

    @property
    def funds(self) -> float:
        """The most that may be spent, in money or else in steps; inf at fixed confidence."""
        if self.budget is None:
            return math.inf
        return self.budget if self.costs is None else self.budget * (1 + MONEY_ROUNDING)

    @property
    def least_price(self) -> float:
        """What the cheapest step costs."""
        return 1.0 if self.costs is None else float(np.min(self.costs))

    @property
    def full_cost(self) -> float:
        """What it costs to score every arm on every example; 0 without a fixed set."""
        return math.fsum(np.full(self.n_probes, self.costs or 1.0)) * self.n_examples * self.repeats

    @property
    def max_steps(self) -> int | None:
        """The most steps that the budget can pay for; None at fixed confidence."""
        if self.budget is None:
            return None
        return int(self.budget if self.costs is None else self.funds / self.least_price)

    @property
    def sign(self) -> float:
        """1 or −1, so that `sign * means` is what the oracle maximises."""
        return 1.0 if self.sense == "max" else -1.0

    @property
    def sigmas(self) -> Floats:
        """Each arm's sub-Gaussian scale: `sigma`, or else half the width of `bounds`."""
        return self._sigmas("problem.sigmas")

    def required_sigmas(self, user: str) -> Floats:
        self.required_means(user)
        return self._sigmas(user)

    def _sigmas(self, user: str) -> Floats:
        if self.question.objectives:  # a row for each arm
            return np.stack([part._sigmas(user) for part in self.by_objective()], axis=1)
        if self.sigma == "unknown" or (self.sigma is None and self.bounds is None):
            raise checks.UnsuitableError(
                f"{user} needs the noise's size: pass a number as sigma, or bounds. "
                "The default Challenger works with sigma='unknown'"
            )
        if self.sigma is None and self.bounds is not None:
            return np.full(self.n_probes, (self.bounds[1] - self.bounds[0]) / 2)
        return np.full(self.n_probes, self.sigma, np.float64)

    def required_means(self, user: str) -> None:
        """Refuse a `quantile`, for an agent or a test that can only judge means.

        Args:
            user: its name, for the message.

        Raises:
            ValueError: if the problem has one.
        """
        if self.quantile is not None:
            raise checks.UnsuitableError(
                f"{user} judges means, but the problem has quantile={self.quantile:g}: use "
                "Challenger or Uniform"
            )

    def required_equal_weights(self, user: str, way_out: str = "use Challenger") -> None:
        """Refuse `weights` and `groups`, for an agent or a test that averages its samples.

        :meta private:
        """
        if self.example_weights is not None:
            raise checks.UnsuitableError(
                f"{user} counts every example the same, so it takes no weights or groups: {way_out}"
            )

    def required_delta(self, user: str) -> float:
        """Refuse a fixed budget. A suite then leaves the agent out of such instances.

        Args:
            user: the agent's name, for the message.

        Returns:
            `delta`.

        Raises:
            ValueError: if there is none.
        """
        if self.delta is None:
            raise checks.UnsuitableError(f"{user} needs fixed confidence: pass delta, not budget")
        return self.delta

    def required_feedback(self, feedback: str, user: str) -> None:
        """Refuse the other kind of feedback.

        Args:
            feedback: "single", "semi-bandit" or "full-bandit".
            user: the agent's name, for the message.

        Raises:
            ValueError: if this problem has the other.
        """
        if self.feedback != checks.choice("feedback", feedback, FEEDBACKS):
            raise FeedbackError(
                f"{user} {FEEDBACKS[feedback]}, so it needs feedback={feedback!r}, not "
                f"{self.feedback!r}: Challenger and Uniform take any"
            )

    def required_independence(self, user: str) -> None:
        if self.of_population:
            raise checks.UnsuitableError(
                f"{user} needs independent arms, but under scope='population' they meet the same "
                "examples: pass stopping='proven', or use Challenger"
            )
        if self.dependent:
            raise checks.UnsuitableError(
                f"{user} holds only if the arms of a round have independent noise: pass "
                "independent=True if they do, or use the library's proven test"
            )

    def required_budget(self, user: str, least: int = 1) -> int:
        """Refuse fixed confidence, and costs.

        Args:
            user: the agent's name, for the message.
            least: the fewest pulls with which the agent can work.

        Returns:
            The pulls that `budget` buys. With `repeats`, each takes that many calls.

        Raises:
            ValueError: unless it is a number of pulls, and at least `least`.
        """
        if self.budget is None:
            raise checks.UnsuitableError(f"{user} needs a fixed budget: pass budget, not delta")
        if self.costs is not None:
            raise checks.UnsuitableError(
                f"{user} plans by the number of pulls, so it takes no costs: Challenger does"
            )
        if self.budget < (least := least * self.repeats):
            raise checks.UnsuitableError(
                f"{user} needs a budget of at least {least:,} for these {self.n_arms:,} arms, "
                f"not {self.budget:,}"
            )
        return int(self.budget) // self.repeats


PROBLEM_OPTIONS = tuple(field.name for field in dataclasses.fields(Problem)[1:] if field.init)
