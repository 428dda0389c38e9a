"""Findings in words: the lines that are printed above the table of estimates."""

import math
from typing import TYPE_CHECKING, Any

from combandits.core.families.oracle import Oracle
from combandits.core.problems.exploration import Problem
from combandits.core.question import Wording
from combandits.experiments.labels import show_labels, show_some_labels

if TYPE_CHECKING:
    from combandits.experiments.findings import Findings

_FEW_CALLS = 5


def summary_of(found: "Findings") -> list[str]:
    problem = found.problem
    lines = [*_answer_in_words(found), _status(found), *_costs(found)]
    if found.open and not found.certified:
        lines.append(f"Still open: {show_some_labels(found.open)}")
    if found.tied:
        lines.insert(1, f"Exactly tied with it: {show_labels(found.tied)}")
    if found.certified and problem.examples and not problem.of_population:
        lines.append(
            "It is true of this one scoring, not of new examples or of scores drawn again: "
            "for those, pass scope='population' (--scope population)."
        )
    if found.certified and problem.is_linear:
        lines += _blind_spot(found)
    if (total := found.totals.get("answer")) and total.is_known and not found.contradiction:
        lines.append("Its mean total is {:.5g}, from {:.5g} to {:.5g}.".format(*total))
    if found.rival is not None:
        lines.append(_closest_rival(found, found.rival))
    if 0 < (bound := found.regret_bound) < math.inf:
        lines.append(f"The answer could still be up to {bound:.3g} from {_ideal(problem)}.")
    if found.may_be_tied:
        endless = not problem.epsilon and problem.budget is None
        lines.append(
            "That lead is within the noise, so the two may be tied"
            + (", and no number of measurements can break a true tie." if endless else ".")
        )
    if found.ran_out:
        whose = "The" if problem.groups is None else "One group's"
        lines.append(f"{whose} examples have run out, so only more of them can narrow that.")
    if found.settling_epsilon is not None:
        lines.append(f"An epsilon of {found.settling_epsilon:g} would settle it now.")
    return lines


def _answer_in_words(found: "Findings") -> list[str]:
    problem, labels = found.problem, found.problem.question.labels
    scope = f" on {examples_in_words(problem)}" if problem.examples else ""
    so_far = "" if found.certified and (scope or problem.quantile) else " so far"
    if problem.quantile is not None:
        scope = f", by the {problem.statistic}"
    if isinstance(problem.question, Oracle):
        return [f"Best{so_far}{scope}: {show_labels(found.answer)}"]
    chosen = set(found.answer)
    answer = [arm for arm, label in enumerate(labels) if label in chosen]
    wording = Wording(
        lambda arms: show_some_labels([labels[arm] for arm in arms]),
        problem.sense,
        problem.statistic.capitalize(),
    )
    lines = [f"  {line}" for line in problem.question.in_words(answer, wording)]
    return [f"{'The answer' if found.certified else 'Only a guess so far'}{scope}:", *lines]


def _ideal(problem: Problem) -> str:
    return "optimal" if problem.asks_best_set else "correct"


def examples_in_words(problem: Problem) -> str:
    examples = f"these {problem.n_examples:,} {'weighted ' if problem.weights else ''}examples"
    if problem.of_population:
        examples = f"new examples like these {problem.n_examples:,}"
    if problem.groups and (n_groups := len(set(problem.groups))) > 1:
        examples += f", by the mean over {n_groups:,} groups"
    return examples


def _status(found: "Findings") -> str:
    problem = found.problem
    after = f"after {found.calls:,} {'scores' if problem.examples else 'measurements'}"
    by_arm = sum(estimate.calls for estimate in found.estimates.values())
    if found.calls != by_arm and problem.probes is None:
        after = f"after {found.calls:,} rounds"
    if found.contradiction:
        return f"Not certified: {found.contradiction}."
    if found.certified:
        claim = _ideal(problem)
        if problem.epsilon:
            claim = f"within {problem.epsilon:g} of {claim}"
        if problem.delta is None or (found.share == 1 and not problem.of_population):
            error = "no chance of error"
        else:
            error = f"an error chance of at most {problem.delta:g}"
        return f"Certified {after}: {claim}, with {error}, if {found.assumption}."
    if found.suspected_misfit:
        return f"Not yet certified {after}: {found.suspected_misfit}."
    arms = zip(found.estimates.items(), problem.question.contested, strict=True)
    unmeasured = [label for (label, arm), matters in arms if matters and not arm.calls]
    if unmeasured and not problem.is_linear:
        return f"Not certified {after}. Not yet measured: {show_some_labels(unmeasured)}"
    return f"Not certified {after}{'' if problem.delta else ': a fixed budget has no test'}."


def _costs(found: "Findings") -> list[str]:
    problem, lines = found.problem, []
    if found.share is not None:
        cells = problem.n_arms * problem.n_examples * problem.repeats
        lines.append(f"That is {100 * found.share:.3g}% of all {cells:,} scores.")
    if problem.costs is not None:
        whole = problem.full_cost
        everything = f", where scoring everything costs {_money(whole)}" if whole else ""
        lines.append(f"Spent {_money(found.spent)}{everything}.")
    if found.lost:
        lines.append(f"Values that were asked for and lost count at their worst: {found.lost:,}.")
    return lines


def _closest_rival(found: "Findings", rival: tuple[Any, ...]) -> str:
    in_answer, in_rival = set(found.answer), set(rival)
    gains = show_labels(label for label in rival if label not in in_answer)
    losses = show_labels(label for label in found.answer if label not in in_rival)
    behind = "" if found.lead is None else f", behind by {found.lead:.3g}"
    return f"Closest rival: {gains} in place of {losses}{behind}."


def _blind_spot(found: "Findings") -> list[str]:
    """What the check of a linear model cannot have seen."""
    if found.problem.sees_totals:
        return ["No check can see a set that breaks the model if it was hardly measured."]
    if found.problem.probes is not None:
        return ["Only the probes were measured, so nothing has checked the model on the arms."]
    rare = {label for label, arm in found.estimates.items() if arm.calls < _FEW_CALLS}
    own = [label for label in found.answer if label in rare]
    line = (
        f"No check can see an arm that breaks the model if it was hardly measured: "
        f"{len(rare):,} of {len(found.estimates):,} have fewer than {_FEW_CALLS} calls"
    )
    return [f"{line}, {show_some_labels(own)} too." if own else f"{line}."] if rare else []


def _money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 1 else f"{amount:.3g}"
