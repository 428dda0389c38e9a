"""Fixtures over the registries: a new id, agent or kind joins every test that takes one."""

import math
import random
import signal

import pytest

from combandits.bench.kinds.kind import KINDS, problem_of
from combandits.envs.registry import SUMMARIES, make
from combandits.io import progress
from combandits.oracles import TopK
from tests.references.slates import film_ratings, write_ratings

BUILT_IN = {f"{kind.name}/{name}": (kind, name) for kind in KINDS.values() for name in kind.agents}
BUILT_IN_KINDS = tuple(KINDS.values())


@pytest.fixture(autouse=True, scope="session")
def _answer_ctrl_c():
    """A shell starts a background job with SIGINT ignored, and child processes inherit that."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture(autouse=True)
def _fresh_seeds_are_the_same_in_every_run(monkeypatch):
    """Or a test that passes no seed would fail now and then, as a certificate may."""
    draws = random.Random(0)
    monkeypatch.setattr("secrets.randbits", draws.getrandbits)
    monkeypatch.setattr("secrets.randbelow", draws.randrange)


@pytest.fixture(scope="session")
def make_small(tmp_path_factory):
    """Makes any registered id, with the arguments that it requires and a short horizon."""
    ratings = write_ratings(tmp_path_factory.mktemp("films"), film_ratings())
    required = {"CPE-v0": {"oracle": TopK(4, 2)}, "LinComb-MovieLens-v0": {"path": ratings}}

    def make_small(env_id):
        options = required.get(env_id, {})
        env = make(env_id, **options)
        return make(env_id, **options, horizon=5) if hasattr(problem_of(env), "horizon") else env

    return make_small


@pytest.fixture(params=SUMMARIES)
def registered_env(request, make_small):
    return make_small(request.param)


@pytest.fixture(params=BUILT_IN)
def built_in_agent(request):
    """A kind, and one of its agents."""
    kind, name = BUILT_IN[request.param]
    return kind, kind.agents[name]


@pytest.fixture
def kind_cases():
    """Each kind, with a small instance and a quick agent for it."""
    return [_case(kind) for kind in BUILT_IN_KINDS]


@pytest.fixture(params=BUILT_IN_KINDS, ids=lambda kind: kind.name)
def kind_case(request):
    return _case(request.param)


def _case(kind):
    env = next(iter(kind.trials()))
    return kind, env, kind.agents[kind.default_agents(problem_of(env))[-1]]


@pytest.fixture(autouse=True)
def no_lines_of_progress(monkeypatch):
    """On a slow machine they would join the errors that tests read."""
    monkeypatch.setattr(progress, "LINE_SECONDS", math.inf)
