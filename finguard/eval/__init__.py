"""Score and compare runs. This layer takes runs and relevance judgements, never a retriever."""

from finguard.eval.calibration import compute_auroc, compute_calibration_error
from finguard.eval.evaluation import Evaluation
from finguard.eval.ranking_metrics import Qrels, Run, evaluate, format_trec_run, per_query
from finguard.eval.significance import Comparison, Estimate, compare, estimate

__all__ = [
    "Comparison",
    "Estimate",
    "Evaluation",
    "Qrels",
    "Run",
    "compare",
    "compute_auroc",
    "compute_calibration_error",
    "estimate",
    "evaluate",
    "format_trec_run",
    "per_query",
]
