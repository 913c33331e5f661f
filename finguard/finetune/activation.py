"""Train a candidate model, and activate it if it passes the acceptance test. Both tasks use this."""

from collections.abc import Callable
from dataclasses import replace

from finguard.common.extras import require_train_extra
from finguard.data.store.activations import Activation, ActivationRepository
from finguard.finetune.acceptance import FinetuneResult
from finguard.finetune.config import Plan


def run_finetuning(
    activations: ActivationRepository,
    plan: Plan,
    *,
    train_candidate: Callable[[Activation], tuple[FinetuneResult, Activation]],
    prepare_candidate: Callable[[Activation], object],
) -> FinetuneResult:
    """Train a candidate, and activate it if its gain is proven and `plan.activate` is true.

    Args:
        activations: The activations of one collection and task.
        plan: The training options.
        train_candidate: Given the active model, returns the result of `compare_models` and the candidate.
        prepare_candidate: Builds what an accepted candidate needs, such as its vectors. It runs
            before the activation, so that the switch itself is fast and cannot fail.

    Raises:
        MissingExtraError: If `plan` needs the `train` extra, and it is not installed.
    """
    if plan.method != "fast" or plan.export:  # What the fast method needs depends on the task.
        require_train_extra("Fine-tuning")
    result, candidate = train_candidate(activations.get_active())
    if not (result.proven and plan.activate):
        return result
    prepare_candidate(candidate)
    activations.push(candidate)
    return replace(result, activated=True)
