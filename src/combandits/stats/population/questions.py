"""Any other question about new examples (docs/theory/population.md, "Other questions")."""

import math
from typing import NamedTuple

import numpy as np

from combandits.core.arrays import Bools, Floats
from combandits.core.evidence import Evidence
from combandits.core.jit.structs import method
from combandits.core.judge import (
    NO_ARM,
    Doubts,
    Judge,
    allowed_shortfall,
    highest_other,
    tie_margin,
)
from combandits.core.problems.exploration import Problem
from combandits.core.question import PythonJudge, Question
from combandits.questions import Cheapest, NonInferior, Pareto, Threshold
from combandits.questions.cheapest import CheapestJudge
from combandits.questions.pareto import PriceFrontJudge
from combandits.stats.population.evidence import NewExamples
from combandits.stats.population.tally import PopulationTally
from combandits.stats.stopping.on_bounds import QuestionTest
from combandits.stats.stopping.rule import Verdict

_REGRET_SHARE = 0.1  # of δ, for the pairs that only an uncertified `Cheapest` needs


class _Shares(NamedTuple):
    """Of δ, for each bound on one arm, and for each on a pair."""

    arm: float
    pair: float
    pair_for_regret: float = 0.0  # if `pair` serves only a certificate


def _shares(question: Question) -> _Shares:
    n_arms = question.n_arms
    others = max(n_arms - 1, 1)
    if question.compiled and isinstance(question, Threshold):
        return _Shares(1 / n_arms, 0.0)
    if question.compiled and isinstance(question, NonInferior):
        return _Shares(0.0, 1 / others)
    if question.compiled and isinstance(question, Cheapest):
        return _Shares(0.0, (1 - _REGRET_SHARE) / (2 * others), _REGRET_SHARE / (n_arms * others))
    if question.compiled and isinstance(question, Pareto):
        return _Shares(0.0, 1 / (n_arms * others))
    return _Shares(0.25 / n_arms, 0.5 / (n_arms * others))


def _judge(question: Question, evidence: Evidence) -> Judge:
    judge = question.judge()
    if isinstance(judge, PythonJudge):
        judge.evidence = evidence  # in place of a copy, which would have only `lows` and `highs`
    elif isinstance(judge, CheapestJudge):
        return PairedCheapestJudge(**judge.__getstate__())
    elif isinstance(judge, PriceFrontJudge) and isinstance(question, Pareto):
        return PairedFrontJudge(**judge.__getstate__(), prices=question.prices)
    return judge


class PopulationQuestionTest(QuestionTest):
    sample: PopulationTally  # `tally`, with its own type
    regret_evidence: Evidence  # which holds for any answer, whether it is certified or not

    @staticmethod
    def at(problem: Problem, cells: PopulationTally, delta: float) -> QuestionTest:
        question = problem.signed_question
        arm, pair, pair_for_regret = (delta * share for share in _shares(question))
        evidence = regret_evidence = NewExamples.at(problem, cells, arm, pair)
        if pair_for_regret:
            regret_evidence = NewExamples.at(problem, cells, arm, pair_for_regret)
        judge = _judge(question, evidence)
        return PopulationQuestionTest.judging(
            problem, cells, evidence, judge, sample=cells, regret_evidence=regret_evidence
        )

    @method
    def examine(self, thorough: bool) -> bool:
        self.evidence.refresh(thorough)
        self.judge.write_answer(self.evidence.estimates, self.answer)
        self.doubts.count = 0
        self.judge.add_doubts(self.evidence, self.answer, self.doubts)
        if self.doubts.largest() <= self.epsilon:
            return self.at_fixed_confidence
        if self.sample.is_spent_on(self.doubts, self.epsilon):
            # No certificate can come, so what is left to do is to narrow the regret bound.
            self.regret_evidence.refresh(thorough)
            self.doubts.count = 0
            self.judge.add_doubts(self.regret_evidence, self.answer, self.doubts)
        return False

    def has_run_out(self) -> bool:
        return self.sample.is_spent_on(self.doubts, self.epsilon)

    def verdict(self, problem: Problem) -> Verdict:
        certified, doubts = self.examine(True), Doubts.empty(problem.n_arms)
        self.regret_evidence.refresh(True)
        self.judge.add_doubts(self.regret_evidence, self.answer, doubts)
        bound = min(doubts.largest(), problem.epsilon) if certified else doubts.largest()
        is_open = self.in_running(problem).nonzero()[0]
        return Verdict(self.answer.nonzero()[0], certified, bound, None, open=is_open)


class PairedCheapestJudge(CheapestJudge):
    """Its doubts are all about leads, which pairs bound more tightly than `lows` and `highs`."""

    @method
    def add_doubts(self, evidence: Evidence, answer: Bools, doubts: Doubts) -> None:
        means = evidence.estimates
        chosen, best = int(answer.argmax()), int(means.argmax())
        allowed = allowed_shortfall(self.margin, means[best], means[best])
        for arm in range(len(answer)):
            if arm != chosen:  # it may lead the answer by more than the margin
                gap = allowed - (means[arm] - means[chosen])
                doubts.add(arm, chosen, evidence.greatest_lead(arm, chosen) - allowed, gap)
            if self.prices[arm] < self.prices[chosen]:  # it may be within the margin of every other
                ahead = highest_other(means, best, arm)
                lead = evidence.greatest_lead(arm, ahead)
                for other in range(len(answer)):
                    if lead + allowed > 0 and means[other] - means[arm] > allowed:
                        lead = min(lead, evidence.greatest_lead(arm, other))
                doubts.add(arm, ahead, lead + allowed, means[ahead] - means[arm] - allowed)


class PairedFrontJudge(PriceFrontJudge):
    """Its doubts are all about leads, which pairs bound more tightly than `lows` and `highs`."""

    prices: Floats

    @method
    def add_doubts(self, evidence: Evidence, answer: Bools, doubts: Doubts) -> None:
        means, n_arms = evidence.estimates, len(answer)
        # For each arm, the most that it may beat an arm of the front by, and which that is.
        threats, threatened = np.full(n_arms, -math.inf), np.full(n_arms, NO_ARM)
        for arm in range(n_arms):
            size, partner = -math.inf if answer[arm] else math.inf, NO_ARM
            for other in range(n_arms):
                if other == arm or self.prices[other] > self.prices[arm]:
                    continue
                # A tie with a cheaper arm loses, and a tie with an arm of the same price does not.
                tie = tie_margin(means[other])
                tie = tie if self.prices[other] < self.prices[arm] else -tie
                if answer[arm]:  # it may be beaten
                    lead = evidence.greatest_lead(other, arm) + tie
                    if lead > size:
                        size, partner = lead, other
                    if lead > threats[other]:
                        threats[other], threatened[other] = lead, arm
                elif means[other] + 2 * abs(tie) > means[arm]:  # it may be unbeaten even so
                    if size > 0:
                        size = min(size, evidence.greatest_lead(arm, other) - tie)
                    if partner == NO_ARM or means[other] > means[partner]:
                        partner = other
            if partner != NO_ARM:
                doubts.add(arm, partner, size, abs(means[arm] - means[partner]))
            elif not answer[arm]:
                doubts.add(arm, NO_ARM, size, 0.0)
        for other in range(n_arms):  # so that all close pairs are sampled at once
            if threatened[other] != NO_ARM:
                arm = threatened[other]
                doubts.add(arm, other, threats[other], means[arm] - means[other])
