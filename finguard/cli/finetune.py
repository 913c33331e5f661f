"""The command `finetune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import finguard
from finguard.cli.options import CollectionOption, JsonOption, reject_options
from finguard.cli.output import print_result, print_to_stderr
from finguard.errors import InputError
from finguard.settings import DEFAULT_COLLECTION

if TYPE_CHECKING:
    from finguard.cli.serialization import JsonObject
    from finguard.finetune import FinetuneResult, Plan


def finetune_model(
    task: Literal["qa", "transactions"],
    *,
    method: Annotated[
        Literal["fast", "full", "reranker"] | None, typer.Option("--method", help="What to train.")
    ] = None,
    queries: Annotated[
        Path | None, typer.Option("--queries", help="qa: judged queries to train and validate on.")
    ] = None,
    base: Annotated[
        str | None, typer.Option("--base", help="The model to start from, if not the active one.")
    ] = None,
    epochs: Annotated[int | None, typer.Option("--epochs")] = None,
    batch_size: Annotated[int | None, typer.Option("--batch-size", help="For full and reranker.")] = None,
    learning_rate: Annotated[float | None, typer.Option("--learning-rate")] = None,
    pairs: Annotated[int | None, typer.Option("--pairs", help="Train on at most this many.")] = None,
    mined: Annotated[
        bool | None, typer.Option("--mined/--no-mined", help="--no-mined uses only in-batch negatives.")
    ] = None,
    confusable: Annotated[
        list[str] | None, typer.Option("--confusable", metavar="A=B", help="Two confusable categories.")
    ] = None,
    blocks: Annotated[
        int | None, typer.Option("--blocks", min=0, max=24, help="transactions: the head's residual blocks.")
    ] = None,
    seed: Annotated[int | None, typer.Option("--seed")] = None,
    export: Annotated[
        Path | None, typer.Option("--export", metavar="DIRECTORY", help="Save the triplets as a data set.")
    ] = None,
    activate: Annotated[
        bool | None, typer.Option("--activate/--no-activate", help="--no-activate only reports the gain.")
    ] = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Go back to the model before the last activation.")
    ] = False,
    collection: CollectionOption = DEFAULT_COLLECTION,
    as_json: JsonOption = False,
) -> None:
    """Mine, train, compare on held-out data, and activate the result if it is better."""
    from finguard.finetune import Plan

    # None marks an omitted option, so that `Plan` alone holds the defaults.
    options: dict[str, Any] = {
        "method": method,
        "base": base,
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "pairs": pairs,
        "mined": mined,
        "confusable": tuple(map(_parse_category_pair, confusable)) if confusable else None,
        "blocks": blocks,
        "seed": seed,
        "export": export,
        "activate": activate,
    }
    values_by_flag = {_format_flag(name, value): value for name, value in options.items()}
    values_by_flag["--queries"] = queries
    if undo:
        reject_options(values_by_flag, "with --undo")
        facade_type = finguard.KnowledgeBase if task == "qa" else finguard.Categorizer
        facade_type(collection).undo_finetune()
        print_result({"undone": True}, "The previous model is active again.", as_json=as_json)
        return
    plan = Plan(**{name: value for name, value in options.items() if value is not None})
    if task != "qa":
        reject_options({"--queries": queries}, f"for {task}")
    # Only a warning, so that a script can pass one set of hyperparameters to every method.
    for flag in _list_unused_flags(task, plan):
        if values_by_flag.get(flag) is not None:
            print_to_stderr(f"Warning: {flag} has no effect for {task} with the method {plan.method}.")
    if task == "qa":
        result = finguard.KnowledgeBase(collection).finetune(plan, queries=queries)
    else:
        result = finguard.Categorizer(collection).finetune(plan)
    print_result(_serialize_result(result), _format_result(result), as_json=as_json)


def _parse_category_pair(text: str) -> tuple[str, str]:
    first, separator, second = text.partition("=")
    if not separator:
        raise InputError(
            f"--confusable takes two categories, as in Cafes=Restaurants, not {text!r}.",
            code="invalid_category_pair",
            confusable=text,
        )
    return first, second


def _format_flag(parameter_name: str, value: object) -> str:
    prefix = "--no-" if value is False else "--"
    return prefix + parameter_name.replace("_", "-")


def _list_unused_flags(task: str, plan: Plan) -> list[str]:
    """List the flags that training does not read for `task` and `plan.method`."""
    if task == "qa":
        return ["--blocks", "--batch-size"] if plan.method == "fast" else ["--blocks"]
    if plan.method != "fast":
        return ["--blocks"]
    # A head trains on merchant embeddings. Triplets are mined only to be exported.
    flags = ["--batch-size", "--mined", "--no-mined"]
    return flags if plan.export else [*flags, "--pairs", "--confusable"]


def _serialize_result(result: FinetuneResult) -> JsonObject:
    return {
        "before": result.before,
        "after": result.after,
        "gain": {"value": result.gain.value, "low": result.gain.low, "high": result.gain.high},
        "held_out": result.held_out,
        "proven": result.proven,
        "activated": result.activated,
        "reason": result.reason,
        "model": result.model,
        "measures": result.measures,
    }


def _format_result(result: FinetuneResult) -> str:
    lines = [
        f"Accuracy on {result.held_out:,} held out: {result.before:.1%} now, {result.after:.1%} fine-tuned.",
        f"Gain in points, with its 95% interval: {result.gain.format_percent()}.",
    ]
    for metric, value in (result.measures or {}).items():
        lines.append(f"Head's {metric.replace('_', ' ')}: {value:.3f}.")
    lines.append(f"{'Activated' if result.activated else 'Not activated'}: {result.reason}.")
    if result.model:
        lines.append(f"The model is in {result.model}")
    return "\n".join(lines)
