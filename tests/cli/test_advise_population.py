import csv
import io

import numpy as np
import pytest

import combandits as cb
from combandits.oracles import TopK
from tests.references.population import correlated, problem_of

NAMES = ["ant", "bee", "cat"]
TABLE = correlated([0.55, 0.7, 0.4], 1500, np.random.default_rng(0))
ASK = "advise scores.csv --bounds 0 1 --scope population"


def rows_for(cells):
    return "".join(f"{arm},{x},{TABLE[NAMES.index(arm), int(x)]}\n" for arm, x in cells)


def full_table(n_examples):
    return "arm,example,value\n" + rows_for((arm, x) for arm in NAMES for x in range(n_examples))


@pytest.mark.parametrize("question", ["--top 1", "--no-worse-than ant --margin 0.02"])
def test_following_the_advice_ends_in_a_certificate_about_new_examples(cli, question):
    scores, ask = "arm,example,value\nant,0,\nbee,0,\ncat,0,\n", f"{ASK} {question} --examples 1500"
    for _ in range(12):
        wanted = list(
            csv.reader(io.StringIO(cli(f"{ask} --next 200 --csv", {"scores.csv": scores})))
        )[1:]
        scores += rows_for(wanted)
    advice = cli(f"{ask} --json")
    assert (advice["answer"], advice["certified"], advice["scope"]) == (["bee"], True, "population")
    assert advice["share"] < 0.4


def test_a_full_table_that_is_too_small_gives_the_epsilon_that_it_supports(cli):
    advice = cli(f"{ASK} --top 1 --seed 1 --json", {"scores.csv": full_table(25)})
    assert (advice["certified"], advice["ran_out"], advice["next"]) == (False, True, [])
    assert "Certified" in cli(f"{ASK} --top 1 --epsilon {advice['settling_epsilon']}")
    cli(f"{ASK} --no-worse-than bee --margin 0.3 --exit-code", status=3)
    assert "(--scope population)" in cli("advise scores.csv --top 1")


def test_a_full_table_of_a_population_has_a_random_order_that_is_kept(cli):
    """Under one seed for all, ids or names that follow the scores could suit its order."""
    files = dict.fromkeys(["scores.csv", "other.csv", "third.csv"], full_table(25))
    first, other, again = (
        cli(f"{ASK} --top 1 --json".replace("scores.csv", name), files)["seed"]
        for name in ("scores.csv", "other.csv", "scores.csv")
    )
    assert first == again != other
    assert cli(f"{ASK} --top 1 --seed 5 --json".replace("scores", "third"))["seed"] == 5


def test_a_full_tables_own_answer_leaves_no_seed_for_a_population(cli):
    table = full_table(25).replace("\n", ",a\n").replace("value,a", "value,split")
    cli(f"{ASK} --top 1 --where split=a", {"scores.csv": table})
    cli("advise scores.csv --top 1")
    assert cli(f"{ASK} --top 1 --json")["seed"] != 0


def test_a_population_needs_examples_and_bounds_that_hold_for_new_ones(cli):
    files = {"scores.csv": full_table(5), "plain.csv": "arm,value\na,1\nb,0\n"}
    assert "--bounds" in cli("advise scores.csv --top 1 --scope population", files, fails=True)
    assert "ids" in cli("advise plain.csv --top 1 --bounds 0 1 --scope population", fails=True)
    assert "--scope" in cli("advise scores.csv --top 1 --scope world", fails=True)


@pytest.mark.parametrize("scope", ["table", "population"])
def test_it_reads_the_repeats_that_identify_logged(cli, scope):
    rng = np.random.default_rng(0)

    def score(arm, example):
        return TABLE[NAMES.index(arm), example] if rng.random() < 0.8 else 0.0

    options = {"examples": 1500, "bounds": (0, 1), "delta": 0.05, "scope": scope, "repeats": 3}
    found = cb.identify(
        cb.Problem(TopK(3, 1, labels=NAMES), **options), score, log="scores.csv", seed=0
    )
    advice = cli(f"advise scores.csv --top 1 --bounds 0 1 --examples 1500 --scope {scope} --json")
    assert (advice["answer"], advice["certified"]) == (["bee"], True)
    assert 3 * advice["calls"] == found.calls


def test_a_tables_log_serves_a_population_without_a_cell_being_paid_for_twice(cli):
    def score(arm, example):
        return TABLE[NAMES.index(arm), example]

    best = TopK(3, 1, labels=NAMES)
    table = cb.Problem(best, examples=list(range(1500)), bounds=(0, 1), delta=0.05)
    cb.identify(table, score, log="scores.csv", seed=0)
    assert not cli(f"{ASK} --top 1 --examples 1500 --json")["certified"]
    found = cb.identify(problem_of(best, 1500), score, log="scores.csv")
    assert found.calls == len(found.measurements) == len({x[:2] for x in found.measurements})
    assert cli(f"{ASK} --top 1 --examples 1500 --json")["certified"]
