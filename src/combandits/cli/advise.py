"""`combandits advise`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from combandits.agents.base.batches import MAX_BATCH
from combandits.cli.advice_files import amounts_of
from combandits.cli.example_table import ExampleTable, check_groups_agree
from combandits.cli.families import FamilyOptions
from combandits.cli.harness import HarnessOptions
from combandits.cli.linear import LinearOptions, on_linear_samples
from combandits.cli.noise import NoiseOptions
from combandits.cli.options import AsJson, Decimal, Directed, IgnoreColumn, Where
from combandits.cli.questions import QuestionOptions, exit_status
from combandits.core import checks
from combandits.core.problems.examples import SCOPES
from combandits.core.problems.exploration import Problem
from combandits.core.question import Question
from combandits.experiments.advice import Advice, advise
from combandits.io.measurements.order import in_stated_order
from combandits.io.measurements.records import Layout, Measurements
from combandits.io.measurements.several import read_files
from combandits.io.seed_files import seed_path
from combandits.io.tables.cells import label_cell
from combandits.questions import NonInferior

_ONE_QUESTION = (
    "pass exactly one of --top K, --matching, --tree and --path FROM TO, or of --above LEVEL, "
    "--no-worse-than ARM, --cheapest FILE and --front FILE"
)


def _column(holds: str) -> Any:
    return Option(metavar="NAME", help=f"The column that holds {holds}.")


def advise_command(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="A table: arm,value or source,target,value. Of several, one that has no arm "
            "column is an arm, named after the file. With --harness, its logs or their folders.",
        ),
    ],
    top: Annotated[int | None, Option(metavar="K", help="Find the best K arms.")] = None,
    matching: Annotated[
        bool, Option("--matching", help="Find the best matching of the largest size.")
    ] = False,
    tree: Annotated[bool, Option("--tree", help="Find the best spanning tree.")] = False,
    path: Annotated[
        tuple[str, str] | None,
        Option(
            metavar="FROM TO",
            help="Find the best path. Over cycles or two-way links it needs --minimize.",
        ),
    ] = None,
    above: Annotated[
        float | None,
        Option(metavar="LEVEL", help="Find the arms that reach it; with --minimize, at most it."),
    ] = None,
    no_worse_than: Annotated[
        str | None, Option(metavar="ARM", help="Find the arms within --margin of this baseline.")
    ] = None,
    cheapest: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Find the cheapest arm within --margin of the best, by this table arm,price.",
        ),
    ] = None,
    front: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Find the arms that no other beats in mean and price, by this table arm,price.",
        ),
    ] = None,
    margin: Annotated[float | None, Option(help="How much worse an arm may be.")] = None,
    exit_code: Annotated[
        bool,
        Option(
            "--exit-code",
            help="With --above or --no-worse-than: exit with 0 if every arm is certified to pass, "
            "1 if one is certified to fail, and 3 otherwise.",
        ),
    ] = False,
    directed: Directed = None,
    bipartite: Annotated[
        bool,
        Option(
            "--bipartite",
            help="In a matching, source 1 is not target 1. Assumed if a name meets itself.",
        ),
    ] = False,
    sigma: Annotated[
        str | None, Option(metavar="S|unknown", help="The noise's standard deviation.")
    ] = None,
    noise: Annotated[
        str | None,
        Option(metavar="gaussian", help="The noise is Gaussian, as --sigma unknown needs."),
    ] = None,
    bounds: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="Every value is within these.")
    ] = None,
    quantile: Annotated[
        float | None,
        Option(
            metavar="P",
            help="Judge arms by this quantile, such as 0.5 for the median, with no noise model.",
        ),
    ] = None,
    independent: Annotated[
        bool | None,
        Option(
            "--independent/--dependent",
            help="Whether arms measured together have independent noise. By default those in one "
            "row of a wide table, in one round of identify or on one question do not, which costs "
            "samples. Pass --dependent for any other log in which one probe fills several rows.",
        ),
    ] = None,
    minimize: Annotated[bool, Option("--minimize", help="Smaller values are better.")] = False,
    delta: Annotated[float, Option(help="The chance of error allowed.")] = 0.05,
    epsilon: Annotated[float, Option(help="Accept a set this near the best.")] = 0.0,
    count: Annotated[
        int | None,
        Option(
            "--next",
            metavar="N",
            help="Measurements to suggest: by default 5. On examples it is a round that is sized "
            "to finish in few, and with features or totals the rest of the batch.",
        ),
    ] = None,
    harness: Annotated[
        str | None,
        Option(metavar="inspect|lm-eval", help="Read this tool's logs, and name its next runs."),
    ] = None,
    command: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="The harness's command for a full run, with {arm} for the model. It is never run: "
            "its tasks are loaded for their ids, and it is completed for each launch.",
        ),
    ] = None,
    failed_score: Annotated[
        float | None,
        Option(
            help="The score of a harness's failed sample, even if a later run scored it. By "
            "default it is asked for again."
        ),
    ] = None,
    features: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table with a row for every arm, if its mean is linear in the other columns. "
            "Those that hold text are categories, whose effects add up.",
        ),
    ] = None,
    probes: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table like that of --features, of what is measured in place of the arms. It "
            "and the log name those in a column called probe.",
        ),
    ] = None,
    set_column: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Rows that share an entry of this column are one set, and the value is its total.",
        ),
    ] = None,
    order_column: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="It numbers the calls in the order measured. With features or totals, that allows "
            "a sharper test.",
        ),
    ] = None,
    arms: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Further arms, as a plain list or a table with the log's label columns. An answer "
            "is certified only among the arms named.",
        ),
    ] = None,
    costs: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A table arm,cost: the price of one call, so that the advice saves money. An "
            "arm's rows are averaged.",
        ),
    ] = None,
    example_column: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="The column of ids, if the arms are scored on a fixed set of examples: example by "
            "default, and '' for a wide table's unnamed one. Repeat it for an id of several "
            "columns.",
        ),
    ] = None,
    examples: Annotated[
        str | None,
        Option(
            metavar="FILE|COUNT",
            help="All the examples' ids, scored or not, as a list or in a table; or a count, for "
            "the ids from 0. By default those that the table names, if one arm has them all or "
            "some have no score yet.",
        ),
    ] = None,
    scope: Annotated[
        str,
        Option(
            metavar="table|population",
            help="What an answer on examples is about: exactly these, or new ones of which these "
            "are a random sample. Random scores need population.",
        ),
    ] = "table",
    group_column: Annotated[
        str | None,
        _column("each example's group, here or in --examples. Arms go by the mean of group means"),
    ] = None,
    weight_column: Annotated[
        str | None, _column("each example's weight, here or in --examples")
    ] = None,
    repeat_column: Annotated[
        str | None, _column("the runs, such as epochs. A cell's score is the mean of its runs")
    ] = None,
    repeats: Annotated[
        int | None,
        Option(
            metavar="N",
            help="The runs that a cell needs before it counts: by default the most that any has. "
            "If some have more, all go by those numbered first.",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        Option(
            help="It orders the examples. By default it is drawn afresh, and kept in FILE.seed. "
            "Pass 0 for a table that was begun with version 0.2."
        ),
    ] = None,
    wide: Annotated[
        bool, Option("--wide", help="Each arm has a column or, if there is an arm column, a row.")
    ] = False,
    arm_column: Annotated[str, _column("the arms")] = "arm",
    source_column: Annotated[str, _column("each link's source")] = "source",
    target_column: Annotated[str, _column("each link's target")] = "target",
    value_column: Annotated[
        str,
        Option(
            "--value-column",
            "--metric",
            metavar="NAME",
            help="The column that holds the measurements, or a harness's scorer or metric.",
        ),
    ] = "value",
    count_column: Annotated[
        str | None, Option(metavar="NAME", help="Each value is the mean of this many measurements.")
    ] = None,
    ignore_column: IgnoreColumn = None,
    where: Where = None,
    no_totals: Annotated[
        bool, Option("--no-totals", help="No row or column is a total, however it adds up.")
    ] = False,
    decimal: Decimal = None,
    as_json: AsJson = False,
    as_csv: Annotated[
        bool,
        Option(
            "--csv",
            help="Print what to measure next as CSV, and the rest to stderr. A cell that a "
            "spreadsheet would run, such as =1 or -1, follows an apostrophe.",
        ),
    ] = False,
    as_script: Annotated[
        bool,
        Option(
            "--script",
            help="Print the harness's next round as a script for sh, and the rest to stderr. It is "
            "empty if no round is needed.",
        ),
    ] = False,
) -> None:
    """Tell what a log of measurements shows, and what to measure next. The log is never written.

    Without --exit-code the exit status is 0, certified or not. It is 2 for bad input.

    --json gives next, notes, earlier_certificate and the fields of identify's result but
    measurements; on examples, also ruled_out, scope, examples, examples_listed and seed; with
    --harness, launches. An edge is a pair, and what is infinite is null.

    For --tree and --matching the rows a,b and b,a measure one link, unless you pass --directed.
    """
    family = FamilyOptions(top, matching, tree, path, bipartite, directed)
    other = QuestionOptions(above, no_worse_than, cheapest, front, margin, exit_code)
    on_arms = top is not None or other.count > 0
    columns = example_column, group_column, weight_column, repeat_column
    on_examples = any(columns) or examples is not None
    linear = LinearOptions(features, probes, set_column, order_column)
    spread = NoiseOptions(sigma, noise, bounds, quantile)
    tool = HarnessOptions(harness, command, failed_score, as_script)
    checks.integer("--next", count or 0, 0, MAX_BATCH)
    for clash, message in (
        (family.count + other.count != 1, _ONE_QUESTION),
        (as_json and as_csv, "pass either --json or --csv"),
        (as_script and (as_json or as_csv), "pass only one of --script, --json and --csv"),
        (
            harness and (wide or not on_arms or features or set_column or order_column),
            "--harness compares whole models: leave out --wide, and the options for graphs, "
            "features and sets",
        ),
        (
            harness and (count_column or example_column or repeat_column),
            "--harness finds its own ids and epochs: leave out --count-column, --example-column "
            "and --repeat-column",
        ),
        (
            wide and not on_arms,
            "--wide goes with --top K, as a column cannot name an edge",
        ),
        (not wide and "" in (example_column or ()), "--example-column '' goes with --wide"),
        (repeats is not None and not repeat_column, "--repeats goes with --repeat-column"),
        (count_column and (wide or on_examples), "--count-column goes with a plain log"),
    ):
        if clash:
            raise ValueError(message)
    layout = Layout.of(
        arm_column=arm_column if on_arms else None,
        source_column=source_column,
        target_column=target_column,
        value_column=value_column,
        count_column=count_column,
        example_column=example_column,
        repeat_column=repeat_column,
        group_column=group_column,
        weight_column=weight_column,
        ignore_column=ignore_column,
        where=where,
        on_examples=on_examples,
        wide=wide,
        decimal=decimal,
        two_sides=matching,
        arms=arms,
        no_totals=no_totals,
    )
    seed_files = set(map(seed_path, files))  # which a pattern such as results/* takes in too
    tables = [file for file in files if file.resolve() not in seed_files]
    if logs := tool.logs_in(tables, layout, examples, minimize=minimize):
        data, layout = logs.data, logs.layout
    else:
        log_layout = linear.log_layout(layout)
        data = in_stated_order(read_files(tables, log_layout), log_layout)

    def ask(data: Measurements) -> tuple[Question, Measurements]:
        return (other.on(data, layout), data) if other.count else family.on(data)

    question, data, model = linear.posed(data, layout, ask)
    options: dict[str, Any] = {"delta": delta, "epsilon": epsilon, **model}
    options["scope"] = checks.choice("--scope", scope, SCOPES)
    if scope == "population" and not (data.example_columns and bounds):
        raise ValueError(
            "--scope population needs the examples' ids, as from --example-column, and --bounds "
            "LOW HIGH, the least and the greatest score that a new example could have"
        )
    options["sense"] = "min" if minimize else "max"
    options["costs"] = costs and amounts_of(data, costs, layout, "cost")
    if data.example_columns:
        spread.check_suits_examples(are_implied=not (on_examples or data.by_identify or logs))
        table = ExampleTable.of(data, layout, examples, repeats)
        table.check_runs(bounds)
        scores, options = table.scores, options | table.weighing
        if costs:  # a score takes that many calls
            calls = logs.epochs if logs else table.repeats
            options["costs"] = [cost * calls for cost in options["costs"]]
        problem = Problem(question, examples=scores.ids, bounds=bounds or table.span(), **options)
        if not on_examples:
            check_groups_agree(problem, data, scores)
        listed = examples is not None or logs is not None
        advice = table.advice(problem, data, layout, seed, count, listed=listed)
        wanted = table.runs_for(advice.next)
    elif seed is not None:
        raise ValueError("--seed goes with --example-column")
    else:
        is_dependent = independent is False or (data.share_rows and not independent)
        if is_dependent and model:
            raise ValueError(
                "features and totals need independent samples, and arms that are measured together "
                "may not give those. If they do, pass --independent"
            )
        if is_dependent and quantile is None:  # only a set's test and a gate's pool arms' noise
            if family.count:
                options["feedback"] = "semi-bandit"
            elif isinstance(question, NonInferior):
                question = question.unpaired()
        problem = Problem(question, **spread.of_samples(), **options)
        advice = (on_linear_samples if model else _on_samples)(problem, data, count)
        wanted = [
            (*(str(column.last + place) for column in data.numberings), arm)
            for place, call in enumerate(advice.next, 1)
            for arm in (call if data.sets else [call])
        ]
    if as_csv:
        print(advice, file=sys.stderr)
        print(_next_as_csv(wanted, data), end="")
    elif logs:
        logs.report(advice, as_json=as_json, as_script=as_script)
    else:
        print(json.dumps(advice.to_dict(), allow_nan=False) if as_json else advice)
    if exit_code:
        raise Exit(exit_status(advice))


def _on_samples(problem: Problem, data: Measurements, count: int | None) -> Advice:
    rows = None
    if data.rows is not None and not data.parts:  # the rows of several files are in no one order
        rows = data.table.row_number(data.rows) - data.table.header_row - 1
    return advise(
        problem,
        data.arms,
        data.values,
        count=count,
        counts=data.counts,
        lost=data.lost,
        rows=rows,
        notes=data.notes,
    )


def _next_as_csv(wanted: list[tuple[Any, ...]], data: Measurements) -> str:
    written = dict(zip(data.table.header, data.table.names, strict=True))
    names = [written.get(name, name).strip() or "arm" for name in data.columns]
    names += [written.get(name, name).strip() or "example" for name in data.example_columns]
    rows = [[written[numbering.column].strip() for numbering in data.numberings] + names]
    for parts in wanted:
        rows.append([x for part in parts for x in (part if isinstance(part, tuple) else [part])])
    return "".join(",".join(map(label_cell, row)) + "\n" for row in rows)
