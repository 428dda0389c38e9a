"""The tests that read a bound on each arm's mean, and the one that serves any question."""

from typing import Self

from combandits.core.arrays import Bools, Ints, bools
from combandits.core.evidence import Evidence
from combandits.core.jit.structs import method
from combandits.core.judge import Doubts, Judge
from combandits.core.problems.exploration import Problem
from combandits.core.question import PythonJudge, Question, Shares
from combandits.core.tally import Tally, VectorTally
from combandits.stats.evidence import deciding_evidence, evidence_of
from combandits.stats.examples.tally import cells_behind
from combandits.stats.objectives import front_evidence
from combandits.stats.step_up import StepUpCells, step_up_shares
from combandits.stats.stopping.rule import StoppingRule, Verdict


class BoundsTest(StoppingRule):
    """Passes once its answer is within ε for all means that the bounds allow.

    Under a budget it passes only if there is no chance of error.
    """

    allows_for_losses = True

    epsilon: float

    @method
    def passes(self) -> bool:
        return self.examine(False)

    @method
    def examine(self, thorough: bool) -> bool:
        """Choose the answer and test it. If `thorough`, by every sample, whatever came before."""
        raise NotImplementedError

    def verdict(self, problem: Problem) -> Verdict:
        raise NotImplementedError

    def in_running(self, problem: Problem) -> Bools:
        """After a test that failed: the arms that are open. For a best set, its answer is too."""
        raise NotImplementedError

    def has_run_out(self) -> bool:
        """After a test that failed: whether no sample is left that could help."""
        return False


class QuestionTest(BoundsTest):
    """Passes once a question has no doubt above ε (docs/theory/questions.md)."""

    evidence: Evidence
    judge: Judge
    doubts: Doubts
    at_fixed_confidence: bool
    judge_is_python: bool

    @staticmethod
    def of(problem: Problem, tally: Tally, **fields: object) -> "QuestionTest":
        if isinstance(tally, VectorTally):
            evidence = front_evidence(problem, tally)
        elif shares := step_up_shares(problem, tally):
            evidence = StepUpCells.of(cells_behind(tally), problem.required_delta("a test"), shares)
        else:
            evidence = deciding_evidence(problem, tally)
        return QuestionTest.judging(problem, tally, evidence, problem.signed_question.judge())

    @classmethod
    def judging(
        cls, problem: Problem, tally: Tally, evidence: Evidence, judge: Judge, **fields: object
    ) -> Self:
        return cls.sized(
            problem.n_arms,
            tally=tally,
            epsilon=problem.epsilon,
            evidence=evidence,
            judge=judge,
            doubts=Doubts.empty(problem.n_arms),
            at_fixed_confidence=problem.budget is None,
            judge_is_python=isinstance(judge, PythonJudge),
            **fields,
        )

    @method
    def examine(self, thorough: bool) -> bool:
        self.evidence.refresh(thorough)
        self.judge.write_answer(self.evidence.estimates, self.answer)
        self.evidence.suit_answer(self.answer)
        self.doubts.count = 0
        self.judge.add_doubts(self.evidence, self.answer, self.doubts)
        if self.evidence.is_exact():
            return True
        return self.at_fixed_confidence and self.doubts.largest() <= self.epsilon

    def verdict(self, problem: Problem) -> Verdict:
        certified, doubts = self.examine(True), self.doubts
        answer = self.answer.nonzero()[0]
        shares = step_up_shares(problem, self.tally) or problem.signed_question.shares()
        if self.evidence.is_exact():
            return Verdict(answer, True, 0.0, None, open=answer[:0])
        if shares.high_for_regret is not None:
            evidence = evidence_of(problem, self.tally, Shares(shares.low, shares.high_for_regret))
            evidence.refresh(True)
            doubts = Doubts.empty(problem.n_arms)
            self.judge.add_doubts(evidence, self.answer, doubts)
        bound = min(doubts.largest(), problem.epsilon) if certified else doubts.largest()
        return Verdict(answer, certified, bound, None, open=self.in_running(problem).nonzero()[0])

    def in_running(self, problem: Problem) -> Bools:
        doubts, is_open = self.doubts, bools(problem.n_arms)
        is_open[doubts.subjects[: doubts.count][doubts.sizes[: doubts.count] > self.epsilon]] = True
        return is_open

    def recommend(self, oracle: Question, passed: bool) -> Ints:
        if not passed:
            self.examine(True)
        return self.answer.nonzero()[0]
