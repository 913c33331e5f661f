"""Task-independent fine-tuning: negative mining, training, the acceptance test and activation."""

from finguard.finetune.acceptance import FinetuneResult
from finguard.finetune.config import Plan

__all__ = ["FinetuneResult", "Plan"]
