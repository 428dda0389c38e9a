"""`identify`: Challenger on real measurements."""

import asyncio
import contextlib
import dataclasses
import functools
import logging
import os
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from combandits.core import checks
from combandits.core.arrays import Ints
from combandits.core.problems.exploration import Problem
from combandits.experiments.calling.awaiting import in_own_thread
from combandits.experiments.calling.driver import Driver
from combandits.experiments.calling.event_loop import call_and_wait
from combandits.experiments.calling.generators import is_async, takes_rng, with_new_rng
from combandits.experiments.calling.interrupts import InterruptGuard
from combandits.experiments.calling.progress import progress_of
from combandits.experiments.calling.replays import ReplayCheck, warn_of_uncounted
from combandits.experiments.calling.retries import Retries
from combandits.experiments.calling.workers import workers_for
from combandits.experiments.findings import Findings, Identification
from combandits.experiments.measurements import history_of
from combandits.experiments.plans.plan import Plan
from combandits.experiments.plans.shapes import (
    ProbePlan,
    PullPlan,
    ScorePlan,
    TotalPlan,
    VectorPlan,
)
from combandits.experiments.seeds import seed_for
from combandits.io.logs.history import History
from combandits.io.logs.writer import open_log
from combandits.stats.noise.contradiction import ContradictionError

DEFAULT_MAX_CALLS = 1_000_000  # a tied optimum would otherwise be measured for ever
_MAX_SEED = 10**15 - 1  # a spreadsheet keeps fifteen digits
_ORDER_UNKNOWN = (
    "The order of these measurements is unknown, so a certificate takes two to three times the "
    "calls. A log that identify started keeps its order, as do a result's own measurements."
)


def identify(
    problem: Problem,
    measure: Callable[..., Any],
    *,
    max_calls: int | None = None,
    executor: Any = None,
    in_flight: int | None = None,
    log: str | os.PathLike[str] | None = None,
    measurements: Iterable[Any] | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
    retry_on: type[Exception] | tuple[type[Exception], ...] | None = None,
    retries: int = 5,
) -> Identification:
    """Call `measure` until the answer is certified, or the budget or `max_calls` is spent.

    The calls are chosen by `Challenger`. If one fails, or on Ctrl-C, the calls in flight are
    finished and kept, and the exception carries all that was measured as its `measurements`.

    If `measure` has a parameter named `rng`, with no default, each call is handed a new NumPy
    generator. The how-to on real experiments has the rules for slow, lost and repeated calls.

    Args:
        problem: what to find, and how surely. Its labels must differ, so give parallel edges as a
            NetworkX multigraph, whose labels are `(u, v, key)`.
        measure: a function, which may be `async def`. `measure(label)` gives one new measurement
            of that arm, independent of the others, so never one from a cache. With `examples`,
            `measure(label, id)` gives the arm's score on that example. Under semi-bandit feedback,
            `measure(labels)` gives a value for each arm of a set, in order or in a dict, and these
            may be correlated. So may the objectives of `Pareto(senses=...)`, for each of which
            `measure(label)` then gives a value. Under full-bandit feedback, `measure(labels)` gives
            the set's total. With `probes`, `measure(label)` gets a probe's label.
        max_calls: a cap on all measurements, scores or rounds, earlier ones included. With no
            budget and no examples it is a million by default.
        executor: where to call `measure`: a `concurrent.futures` executor, or a Dask client whose
            workers have `combandits`. It is left open. With none, an `async def` function runs on
            a loop in another thread, which works in a notebook too. In async code, use
            `identify_async`. Dask's `retries` apply only to the scores of `examples`.
        in_flight: how many calls are made at once. By default it is the executor's number of
            workers or threads, the number of cores if it does not tell, or 8 on an event loop.
        log: a CSV file to go on from, to which each call and its result are appended. A label must
            always mean the same thing, so give a changed model a new one. With `examples`, the
            problem may leave out arms that have scores. Those are kept, and count against the cap
            and the budget. δ is then shared among all the ways to leave arms out.
        measurements: an earlier result's or exception's `measurements` to go on from, in place of
            a log. They carry their lost calls and their seed, also through `list`, `sorted`, `+`
            and `pickle`. In a list of your own, add `(label, None)` for each call that was lost.
        batch_size: with `examples`, `measure(label, ids)` then scores up to this many at once. The
            ids are in the order of `examples`. It returns the scores in that order, or in a dict
            or Series by id. Of a faulty batch, each score that is sure to be its id's is kept.
        seed: with `examples`, it fixes the order in which they are dealt. By default it is that of
            the log or the measurements, or else it is drawn afresh.
        progress: whether to show a bar; by default only on a terminal or in a notebook. With
            `examples` it has the calls, the spending and the arms that are still in the running.
        retry_on: with `examples`, the exception types that have nothing to do with the score, such
            as a rate limit. A call that raises one is made again, after a wait that grows from 0.1
            to 60 seconds. It counts once against the cap and the budget.
        retries: how often one call is made again, before its error ends the run.

    Returns:
        An `Identification`, with the answer by label, its certificate and each arm's estimate.

    Raises:
        ContradictionError: if the data contradict the bounds or, at fixed confidence, σ; or a
            linear model; or if so many calls are lost that no certificate can come.
        ValueError: if the log is another problem's or in use, or `measure` gives no usable value.
            Without `examples`, also if its workers or runs repeat each other. On a table of fixed
            scores, also if examples that are given as a count have moved.
        TypeError: if an argument, or what `measure` returns, is of the wrong kind.
        RuntimeError: if a Dask worker dies while it draws a sample. Dask would repeat the call,
            and so hide the loss.

    Example:
        >>> import combandits as cb
        >>> from combandits.oracles import TopK
        >>> skill = {"small": 3, "medium": 5, "large": 9}
        >>> problem = cb.Problem(TopK(3, 1, labels=skill), examples=1000, bounds=(0, 1), delta=0.05)
        >>> found = cb.identify(problem, lambda model, question: question % 10 < skill[model])
        >>> found.answer, found.certified, found.share < 0.2
        (('large',), True, True)
    """
    return _identify(
        problem,
        measure,
        InterruptGuard(),
        max_calls=max_calls,
        executor=executor,
        in_flight=in_flight,
        log=log,
        measurements=measurements,
        batch_size=batch_size,
        seed=seed,
        progress=progress,
        retry_on=retry_on,
        retries=retries,
    )


async def identify_async(
    problem: Problem, measure: Callable[..., Any], **options: Any
) -> Identification:
    """Do as `identify` does, without blocking the event loop.

    Cancelling it stops the spending. The calls in flight then have ten seconds to finish and be
    kept, or until a second cancellation. The `CancelledError` carries the `measurements`.

    Args:
        problem: as for `identify`.
        measure: as for `identify`. With no executor, an `async def` function runs on your own loop,
            and any other in a thread, where its running call cannot be dropped.
        **options: those of `identify`.

    Returns:
        An `Identification`.

    Example:
        >>> import asyncio
        >>> import combandits as cb
        >>> from combandits.oracles import TopK
        >>> async def measure(arm, rng):
        ...     return rng.uniform(0, 0.2) + 0.8 * arm
        >>> problem = cb.Problem(TopK(2, 1), bounds=(0, 1), delta=0.05)
        >>> asyncio.run(cb.identify_async(problem, measure)).answer
        (1,)
    """
    loop = asyncio.get_running_loop()
    return await in_own_thread(lambda guard: _identify(problem, measure, guard, loop, **options))


def _identify(
    problem: Problem,
    measure: Callable[..., Any],
    guard: InterruptGuard,
    loop: asyncio.AbstractEventLoop | None = None,
    /,
    *,
    max_calls: int | None = None,
    executor: Any = None,
    in_flight: int | None = None,
    log: str | os.PathLike[str] | None = None,
    measurements: Iterable[Any] | None = None,
    batch_size: int | None = None,
    seed: int | None = None,
    progress: bool | None = None,
    retry_on: type[Exception] | tuple[type[Exception], ...] | None = None,
    retries: int = 5,
) -> Identification:
    _check_arguments(problem, measure)
    batch_size, seed = _checked_example_options(problem, batch_size, seed)
    retrying = Retries.of(retry_on, retries)
    if retrying.kinds and problem.examples is None:
        raise ValueError(
            "retry_on needs Problem(examples=...): a sample that is drawn again until a call "
            "succeeds may be biased. Return a timeout as a value"
        )
    if log is not None and measurements is not None:
        raise ValueError("pass either log or measurements, lest a measurement be counted twice")
    cap = _cap(problem, max_calls)
    arguments = 1 if problem.examples is None else 2
    if is_given_rng := takes_rng(measure, arguments):
        measure = with_new_rng(measure, arguments)
    if loop and executor is None:
        if is_async(measure):
            executor = loop
        else:  # it may still return something to await
            measure = functools.partial(call_and_wait, measure, loop=loop)
    workers = workers_for(measure, executor, in_flight, fixed_scores=problem.examples is not None)

    with contextlib.ExitStack() as stack:
        if workers:
            stack.callback(workers.close)
        path = None if log is None else Path(log).expanduser()
        writer = stack.enter_context(open_log(path, problem, seed, seed_for)) if path else None
        history = writer.history if writer else history_of(problem, measurements, seed)
        plan = _plan_for(problem, history, cap, batch_size)
        if problem.is_linear and problem.delta and history.in_order is None:
            logging.getLogger("combandits").warning(_ORDER_UNKNOWN)
        replays = None
        if problem.examples is None:
            holds_repeats = problem.budget is None and not is_given_rng
            at_once = workers.in_flight if workers else 1
            replays = ReplayCheck(history, holds_repeats, at_once, of_totals=problem.sees_totals)
        try:
            if replays:
                replays.conclude()
            if writer and (
                found := _certified_before(problem, history, writer.lost_later, replays)
            ):
                return Identification(**vars(found), measurements=plan.measurements())
            with progress_of(plan.status, progress) as show_progress:
                Driver(plan, measure, writer, replays, show_progress, guard, retrying).run(workers)
            if plan.uncounted:
                warn_of_uncounted(plan.uncounted)
            return Identification(**vars(plan.findings()), measurements=plan.measurements())
        except BaseException as error:
            _attach_measurements(error, plan, path, writer.unwritten if writer else 0)
            if isinstance(error, Exception) and (reason := plan.why_hopeless()):
                refusal = ContradictionError(reason)
                vars(refusal)["measurements"] = plan.measurements()
                raise refusal from error
            raise


def _check_arguments(problem: Any, measure: Any) -> None:
    if not isinstance(problem, Problem):
        raise TypeError(f"problem must be a Problem, not {problem!r}")
    if not callable(measure):
        raise TypeError(f"measure must be a function of an arm's label, not {measure!r}")
    try:
        [(label, uses)] = Counter(problem.question.labels).most_common(1)
    except TypeError as error:
        raise TypeError(f"labels must be hashable, such as names or tuples: {error}") from None
    if uses > 1:
        raise ValueError(
            f"{uses} arms have the label {label!r}, so measure cannot tell them apart: rename "
            "them, or give parallel edges as a NetworkX multigraph, whose labels are (u, v, key)"
        )


def _checked_example_options(
    problem: Problem, batch_size: int | None, seed: int | None
) -> tuple[int | None, int | None]:
    if batch_size is not None and problem.examples is None:
        raise ValueError("batch_size is for a fixed set of examples: pass Problem(examples=...)")
    return (
        None if batch_size is None else checks.integer("batch_size", batch_size, 1),
        None if seed is None else checks.integer("seed", seed, 0, _MAX_SEED),
    )


def _cap(problem: Problem, max_calls: int | None) -> int:
    if max_calls is not None:
        return checks.integer("max_calls", max_calls, 0)
    ends_anyway = problem.budget is not None or problem.examples is not None
    return 2**62 if ends_anyway else DEFAULT_MAX_CALLS


def _plan_for(problem: Problem, history: History, cap: int, batch_size: int | None) -> Plan:
    if problem.examples is not None:
        return ScorePlan(problem, history, cap, batch_size)
    if problem.question.objectives:
        return VectorPlan(problem, history, cap)
    if problem.sees_totals:
        return TotalPlan(problem, history, cap)
    return (ProbePlan if problem.plays_sets else PullPlan)(problem, history, cap)


def _certified_before(
    problem: Problem, history: History, lost_later: Ints, replays: ReplayCheck | None
) -> Findings | None:
    """The calls after a log's last result do no harm, if the log certifies without going on."""
    if problem.delta is None or not lost_later.any():
        return None
    plan = _plan_for(problem, dataclasses.replace(history, lost=history.lost - lost_later), 0, None)
    plan.start(replays.repeats_of_earlier_runs() if replays else ())
    findings = plan.findings()
    return findings if findings.certified else None


def _attach_measurements(
    error: BaseException, plan: Plan, path: Path | None, unwritten: int
) -> None:
    vars(error)["measurements"] = kept = plan.measurements()
    way = f"log={str(path)!r}" if path else "measurements=<this exception>.measurements"
    note = f"identify kept {len(kept) - unwritten:,} measurements: to go on, call it with {way}"
    if path is None:
        note += " (if it was not caught, it is sys.last_value in a notebook)"
    if unwritten:
        note += f". {unwritten:,} more are only in <this exception>.measurements"
    vars(error).setdefault("__notes__", []).append(note)  # its class may be frozen
