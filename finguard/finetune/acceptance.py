"""The significance test that a fine-tuned model must pass before it is activated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from finguard.common.arrays import BoolArray
from finguard.eval import Estimate, compare

_SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True, kw_only=True)
class FinetuneResult:
    """The comparison of a fine-tuned model with the active one. The field names are public JSON keys.

    Attributes:
        before: The held-out accuracy of the active model.
        after: The held-out accuracy of the fine-tuned model.
        gain: The difference, with its 95% interval.
        held_out: The number of held-out items.
        proven: Whether the gain is significant, with no significant regression.
        activated: Whether the fine-tuned model is now active.
        reason: The outcome of the test, as a clause.
        model: The directory of the saved model, if the method writes one.
        measures: Validation metrics of a classification head.
    """

    before: float
    after: float
    gain: Estimate
    held_out: int
    proven: bool
    activated: bool
    reason: str
    model: str | None = None
    measures: Mapping[str, float] | None = None


def compare_models(
    before: BoolArray,
    after: BoolArray,
    group_ids: Sequence[str],
    regression_slices: Mapping[str, tuple[BoolArray, BoolArray]],
) -> FinetuneResult:
    """Test whether the fine-tuned model is significantly more accurate than the active one.

    Args:
        before: Whether the active model is correct on each held-out item.
        after: The same for the fine-tuned model.
        group_ids: The group of each item. A group is resampled as a whole.
        regression_slices: Further `before` and `after` outcomes by name, such as those of one
            language. A significant loss on any of them rejects the model.
    """
    gain = compare(after, before, group_ids).gain
    regressions = [
        name
        for name, (slice_before, slice_after) in regression_slices.items()
        if len(slice_before) and compare(slice_after, slice_before).gain.high < 0
    ]
    # A bootstrap over a few items has no variance, so the groups must also pass a sign test.
    is_proven = not regressions and gain.low > 0 and _passes_sign_test(before, after, group_ids)
    if regressions:
        reason = f"it is worse on {regressions[0]}"
    else:
        reason = "the gain is proven" if is_proven else "no gain is proven"
    return FinetuneResult(
        before=float(before.mean()),
        after=float(after.mean()),
        gain=gain,
        held_out=len(before),
        proven=is_proven,
        activated=False,
        reason=reason,
    )


def _passes_sign_test(before: BoolArray, after: BoolArray, group_ids: Sequence[str]) -> bool:
    """Test whether significantly more groups improved than worsened. At least one must have changed."""
    from scipy.stats import binomtest  # Slow to import, and only fine-tuning needs it.

    differences = np.bincount(np.unique(group_ids, return_inverse=True)[1], after.astype(int) - before)
    improved_count = int(np.count_nonzero(differences > 0))
    changed_count = int(np.count_nonzero(differences))
    return bool(binomtest(improved_count, changed_count, alternative="greater").pvalue < _SIGNIFICANCE_LEVEL)
