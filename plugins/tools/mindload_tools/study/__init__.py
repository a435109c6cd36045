"""`mindload study`: every analysis of the paper, on any datasets."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import click

from mindload.cli import experiment_from, experiment_options, results_folder, runner_from, summary

from .plan import describe_plan


@click.command()
@click.option("--dataset", metavar="NAME[=PATH]", multiple=True, help="Repeatable.  [default: simulated]")
@click.option("--only", metavar="NAME", multiple=True, help="Run this analysis, or all deep ones; repeatable.")
@click.option("--skip", metavar="NAME", multiple=True, help="Leave out this analysis, or deep models; repeatable.")
@click.option("--plan", "plan_only", is_flag=True, help="Print the plan and stop.")
@experiment_options("--dataset", "--source", "--labels", "--model", "--align", "--evaluator", "--reference")
def study(
    dataset: tuple[str, ...], only: tuple[str, ...], skip: tuple[str, ...], plan_only: bool, **options: Any
) -> None:
    """Run every analysis of the paper that the datasets allow.

    NAME is deep or one of quality, cleaning, montage, stacking, ablation, signature, transfer-baselines, construct,
    alignment, device, foundation, deep-baselines and adversarial. To resume a stopped study, give the same command
    again.
    """
    runner, out = runner_from(options), results_folder(options)
    experiment = experiment_from(options | {"dataset": dataset[:1], "source": dataset[1:], "evaluator": ("study",)})
    picks = {key: names for key, names in (("only", only), ("skip", skip)) if names}
    changes: dict[str, Any] = {"evaluators": (experiment.evaluators[0].updated(picks),)}
    if len(dataset) == 1:  # it replaces all datasets of an experiment file, not only the first
        changes["sources"] = ()
    experiment = experiment.model_copy(update=changes)
    click.echo(describe_plan(experiment, runner))
    if not plan_only:
        results = runner.run(experiment, out)
        main_tests = results.comparisons.dropna(subset="p_bh")
        click.echo(f"\n{summary(replace(results, comparisons=main_tests))}")
