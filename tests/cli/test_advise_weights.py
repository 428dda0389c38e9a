"""`advise` with groups, weights and repeats."""

import csv
import io
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import combandits as cb
from combandits.oracles import TopK

INPUTS = Path(__file__).parent / "inputs"
SUBJECTS, EPOCHS = ((INPUTS / name).read_text() for name in ("subjects.csv", "epochs.csv"))
BEST = "advise t.csv --top 1 --bounds 0 1"
GROUPED, REPEATED = f"{BEST} --group-column subject", f"{BEST} --repeat-column epoch"
WEIGHTED = "arm,example,w,value\nant,a,3,1\nant,b,1,0\nant,c,0,0\nbee,a,3,0\nbee,b,,1\n"


def means(advice):
    return {row["arm"]: row["mean"] for row in advice["estimates"]}


def test_the_mean_over_subjects(cli):
    advice = cli(f"{GROUPED} --json", {"t.csv": SUBJECTS})
    assert (advice["answer"], advice["certified"]) == (["bee"], True)
    assert means(advice) == {"ant": 0.375, "bee": 0.625}
    assert "2 groups" in cli(GROUPED)


def test_an_answer_that_hangs_on_the_subjects_is_not_guessed(cli):
    assert "--group-column 'subject'" in cli(BEST, {"t.csv": SUBJECTS}, fails=True)
    assert cli(f"{BEST} --ignore-column subject --json")["answer"] == ["ant"]
    agreed = SUBJECTS.replace("ant,art,a1,0", "ant,art,a1,1")
    assert cli(f"{BEST} --json", {"t.csv": agreed})["answer"] == ["ant"]


def test_a_gate_by_subjects(cli):
    gate = "advise t.csv --no-worse-than ant --margin 0 --group-column subject --exit-code"
    assert "bee" in cli(gate, {"t.csv": SUBJECTS}, status=0)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("example,subject,ant,bee\na,1,1,0\nb,1,1,0\nc,1,0,0\nd,2,0,1\n", "--wide"),
        (
            "arm,subject,id,value\n"
            "ant,x,1,1\nant,x,2,1\nant,x,3,0\nant,y,1,0\nbee,x,1,0\nbee,x,2,0\nbee,x,3,0\nbee,y,1,1\n",
            "--example-column subject --example-column id",
        ),
    ],
)
def test_groups_in_other_layouts(cli, table, options):
    advice = cli(f"{GROUPED} {options} --json", {"t.csv": table})
    assert means(advice) == pytest.approx({"ant": 1 / 3, "bee": 0.5})


def test_weights_from_a_column(cli):
    advice = cli(f"{BEST} --weight-column w --json", {"t.csv": WEIGHTED})
    assert (means(advice), advice["certified"]) == ({"ant": 0.75, "bee": 0.25}, True)


def test_the_list_of_examples_gives_the_groups_of_those_not_yet_scored(cli):
    def score(arm, example):
        return float(example % 10 < {"ant": (9, 1), "bee": (5, 9)}[arm][example >= 380])

    groups = ["law"] * 380 + ["art"] * 20
    listed = "example,subject\n" + "".join(f"{x},{group}\n" for x, group in enumerate(groups))
    files = {"t.csv": "arm,example,value\nant,,\nbee,,\n", "all.csv": listed}
    line = f"{GROUPED} --examples all.csv --next 40 --seed 3 --json"
    while not (advice := cli(line, files))["certified"]:
        for cell in advice["next"]:
            arm, example = cell["arm"], int(cell["example"])
            files["t.csv"] += f"{arm},{example},{score(arm, example)}\n"
    assert (advice["answer"], advice["share"] < 0.5) == (["bee"], True)

    arms = TopK(2, 1, labels=["ant", "bee"])
    problem = cb.Problem(arms, examples=400, groups=groups, bounds=(0, 1), delta=0.05)
    found = cb.identify(problem, score, log="log.csv", seed=1)
    advice = cli(f"{GROUPED} --examples all.csv --json".replace("t.csv", "log.csv"))
    assert advice["certified"]
    assert means(advice) == pytest.approx({x: found.estimates[x].mean for x in found.estimates})


def test_epochs_make_one_score(cli):
    advice = cli(f"{REPEATED} --json", {"t.csv": EPOCHS + "ant,q1,1,1\n"})
    assert (advice["answer"], advice["certified"], advice["examples"]) == (["ant"], True, 2)
    assert means(advice) == pytest.approx({"ant": 2 / 3, "bee": 1 / 3})
    assert "--repeat-column 'epoch'" in cli(BEST, fails=True)


def test_a_file_for_each_run(cli):
    files = {f"{run}.csv": f"example,ant,bee\na,{run % 2},0.1\nb,0,0.1\n" for run in (1, 2, 3)}
    advice = cli(
        "advise 1.csv 2.csv 3.csv --wide --top 1 --bounds 0 1 --repeat-column file --json", files
    )
    assert means(advice) == pytest.approx({"ant": 1 / 3, "bee": 0.1})


def test_many_runs_of_few_examples_certify_nothing_of_the_rest(cli):
    rows = [
        f"{arm},{x},{run},{int(arm == 'ant')}\n"
        for arm in ("ant", "bee")
        for x in range(3)
        for run in range(50)
    ]
    advice = cli(
        f"{REPEATED} --examples 100 --json", {"t.csv": "arm,example,epoch,value\n" + "".join(rows)}
    )
    assert (advice["certified"], advice["calls"]) == (False, 6)


def test_a_cell_that_lacks_a_run_waits_for_it(cli):
    """Bee's failures on q1 were dropped, and would leave it the better mean."""
    short = EPOCHS.replace("bee,q1,1,0\nbee,q1,2,0\n", "bee,q1,1,\n").replace("q2,2,0", "q2,2,1")
    advice = cli(f"{REPEATED} --json", {"t.csv": short})
    assert not advice["certified"]
    assert "1 of the cells have fewer runs" in " ".join(advice["notes"])
    wanted = list(csv.reader(io.StringIO(cli(f"{REPEATED} --csv"))))
    assert wanted == [["arm", "example", "epoch"], ["bee", "q1", "1"], ["bee", "q1", "2"]]
    assert cli(f"{REPEATED} --repeats 2 --json")["calls"] == 3  # with no other run in its place
    advice = cli(f"{REPEATED} --json", {"t.csv": short + "bee,q1,1,0\nbee,q1,2,0\n"})
    assert (advice["answer"], advice["certified"], means(advice)["bee"]) == (["ant"], True, 0.5)


def with_failures_run_again(names):
    """Ant gets 6 in 10 right. Bee gets 3, and the others in a further run. The best rows lead."""
    first, again = names
    rows = [("ant", x, first, int(x % 10 < 6)) for x in range(600)]
    rows += [("bee", x, first, int(x % 10 < 3)) for x in range(600)]
    rows += [("bee", x, again, 1) for x in range(600) if x % 10 >= 3]
    rows.sort(key=lambda row: (-row[-1], row[2] == first))
    return "arm,example,epoch,value\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("scope", ["table", "population"])
@pytest.mark.parametrize("names", [(1, 2), (0, 1), ("run01", "again02")], ids=str)
def test_running_the_failures_again_does_not_improve_an_arm(cli, scope, names):
    line = f"{REPEATED} --scope {scope} --seed 0 --json"
    advice = cli(f"{line} --repeats 1", {"t.csv": with_failures_run_again(names)})
    assert (advice["answer"], advice["certified"]) == (["ant"], True)
    assert means(advice) == pytest.approx({"ant": 0.6, "bee": 0.3})
    assert f"the first runs, {names[0]}," in " ".join(advice["notes"])


def test_by_default_a_run_that_only_the_failures_have_must_be_made_for_every_cell(cli):
    line = f"{REPEATED} --seed 0"
    assert not cli(f"{line} --json", {"t.csv": with_failures_run_again((42, 7))})["certified"]
    assert {row.split(",")[2] for row in cli(f"{line} --csv").split()[1:]} == {"7"}
    advice = cli(f"{REPEATED} --where epoch=42 --json")
    assert means(advice) == pytest.approx({"ant": 0.6, "bee": 0.3})


def test_runs_go_by_their_numbers_and_not_by_their_rows_or_how_many_cells_have_them(cli):
    table = "arm,example,epoch,value\nant,x,2,1\nant,x,1,0\nbee,x,2,0\nbee,x,1,1\nbee,y,2,0\n"
    advice = cli(f"{REPEATED} --repeats 1 --json", {"t.csv": table})
    assert [row["calls"] for row in advice["estimates"]] == [1, 1]
    assert means(advice)["ant"] < means(advice)["bee"]


@pytest.mark.parametrize("option", ["--repeat-column", "--example-column example --example-column"])
def test_a_file_that_names_the_arm_cannot_name_the_run_too(cli, option):
    files = dict.fromkeys(["ant_1.csv", "ant_2.csv"], "example,value\nx,1\n")
    line = f"advise ant_1.csv ant_2.csv --top 1 --bounds 0 1 {option} file"
    assert "the file names the arm" in cli(line, files, fails=True)
    with_its_own_column = dict.fromkeys(files, "example,file,value\nx,a.png,1\n")
    assert cli(f"{line} --json", with_its_own_column)["calls"] == 2


@pytest.mark.parametrize("runs", ["1 2 3", "42 42 7", "first first final", "1 1 again"])
def test_further_runs_are_refused_if_nothing_tells_which_came_first(cli, runs):
    table = "arm,example,epoch,value\nant,x,{},1\nbee,x,{},0\nbee,x,{},1\n".format(*runs.split())
    assert "Number each cell's runs" in cli(f"{REPEATED} --repeats 1", {"t.csv": table}, fails=True)


@pytest.mark.parametrize("log", ["", "arm,example,repeat,value\n"], ids=["its own", "a user's"])
def test_the_quickest_of_identifys_calls_never_stand_for_a_cell(cli, log):
    problem = cb.Problem(TopK(2, 1), examples=5, repeats=3, bounds=(0, 1), delta=0.05)
    Path("log.csv").write_text(log)
    cb.identify(problem, lambda arm, _: arm, log="log.csv")
    line = "advise log.csv --top 1 --bounds 0 1 --examples 5 --repeat-column repeat --repeats 2"
    assert "pass --repeats 3" in cli(line, fails=True)


def test_each_run_is_paid_for(cli):
    files = {"t.csv": EPOCHS, "costs.csv": "arm,cost\nant,1\nbee,10\n"}
    assert cli(f"{REPEATED} --costs costs.csv --json", files)["spent"] == 66


@pytest.mark.parametrize("scope", ["table", "population"])
@pytest.mark.parametrize("log", ["", "arm,example,repeat,value\n"], ids=["its own", "a user's"])
def test_it_agrees_with_identify_on_repeats_in_groups(cli, scope, log):
    groups, rng = ["law"] * 300 + ["art"] * 100, np.random.default_rng(0)
    listed = "example,subject\n" + "".join(f"q{x},{group}\n" for x, group in enumerate(groups))
    options = {"examples": [f"q{x}" for x in range(400)], "groups": groups, "scope": scope}
    arms = TopK(2, 1, labels=["ant", "bee"])
    problem = cb.Problem(arms, **options, repeats=3, bounds=(0, 1), delta=0.05)
    Path("t.csv").write_text(log)
    found = cb.identify(
        problem, lambda arm, _: rng.random() < (0.3, 0.7)[arm == "bee"], log="t.csv", seed=1
    )
    line = f"{GROUPED} --examples all.csv --scope {scope} --json"
    advice = cli(line + " --repeat-column repeat" * bool(log), {"all.csv": listed})
    assert (advice["answer"], advice["certified"], advice["seed"]) == (["bee"], True, 1)
    assert advice["calls"] == found.calls / 3
    for row in advice["estimates"]:
        assert [row["mean"], row["low"], row["high"]] == pytest.approx(
            found.estimates[row["arm"]][:3]
        )


def test_a_new_table_is_asked_for_every_run(cli):
    files = {"t.csv": "arm,example,epoch,value\nant,,,\nbee,,,\n"}
    wanted = cli(f"{REPEATED} --repeats 2 --examples 1 --csv", files).split()
    assert sorted(wanted[1:]) == ["ant,0,1", "ant,0,2", "bee,0,1", "bee,0,2"]


@pytest.mark.parametrize(
    ("line", "table", "message"),
    [
        (
            GROUPED,
            SUBJECTS.replace("bee,art", "bee,law"),
            "row 11: the example 'a1' has the subject",
        ),
        (GROUPED, SUBJECTS.replace(",art,", ",,"), "have no subject, such as 'a1'"),
        (GROUPED, SUBJECTS.replace("bee,law,l1", "bee,Law,l1"), "differ only in letter case"),
        (f"{BEST} --group-column topic", SUBJECTS, "no table has the column topic"),
        (f"{BEST} --group-column value", SUBJECTS, "cannot serve twice"),
        (GROUPED, "arm,subject,value\nant,law,1\n", "no column example"),
        (
            f"{BEST} --weight-column w",
            WEIGHTED.replace("b,1,0", "b,-1,0"),
            "row 3: a weight cannot",
        ),
        (f"{BEST} --weight-column w", "arm,example,w,value\na,x,0,1\nb,x,0,0\n", "all zero"),
        (REPEATED, EPOCHS + "ant,q1,1,0\n", "two scores on the example and run"),
        (REPEATED, EPOCHS + "ant,q1,1.0,0\n", "two scores on the example and run"),
        (REPEATED, EPOCHS.replace("ant,q1,2,0", "ant,q1,2,-1"), "-1.0, outside the bounds"),
        (REPEATED, "arm,example,epoch,value\na,x,1,1\na,x,2,1\nb,y,1,0\n", "--examples"),
        (f"{BEST} --repeats 2", WEIGHTED, "--repeats goes with --repeat-column"),
    ],
)
def test_bad_input_is_named(cli, line, table, message):
    assert message in cli(line, {"t.csv": table}, fails=True)


@pytest.mark.parametrize(
    ("name", "option", "expected"),
    [
        ("subjects.csv", {"group_column": "subject"}, [0.375, 0.625]),
        ("epochs.csv", {"repeat_column": "epoch"}, [2 / 3, 1 / 3]),
    ],
)
def test_the_environment_reads_the_same_columns(name, option, expected):
    env = gym.make("CPE-Benchmark-v0", scores=INPUTS / name, **option).unwrapped
    env.reset(seed=0)
    assert env.arms.means == pytest.approx(expected)
    assert cb.run(env, cb.agents.Challenger).answer == (np.argmax(expected),)
