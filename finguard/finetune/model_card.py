"""The model card of a fine-tuned model. Unlike sentence-transformers' own, it quotes no training data."""

from pathlib import Path

from finguard.finetune.config import Hyperparameters

_ENCODER_USAGE = """\
from sentence_transformers import SentenceTransformer

model = SentenceTransformer("MODEL_DIRECTORY")
scores = model.similarity(model.encode_query(["a query"]), model.encode_document(["a document"]))"""
_RERANKER_USAGE = """\
from sentence_transformers import CrossEncoder

scores = CrossEncoder("MODEL_DIRECTORY").predict([("a query", "a document")])"""
_TEMPLATE = """\
---
library_name: sentence-transformers
pipeline_tag: {pipeline_tag}
---

# {title} fine-tuned with FinGuard

The base model is `{base_name}`, whose license applies.

```python
{usage}
```

| Training | |
|---|---|
| Loss | {loss} |
| Training triplets | {training_count:,} |
| Validation triplets | {validation_count:,} |
| Mined negatives | {mined} |
| Epochs | {epochs} |
| Maximum batch size | {batch_size} |
| Learning rate | {learning_rate:g} |
| Seed | {seed} |

No file of this model quotes the training data, but its weights are derived from that data.
"""


def build_model_card(
    base: str, hyperparameters: Hyperparameters, training_count: int, validation_count: int
) -> str:
    """Return the card as Markdown. A local `base` appears without its path, which can name the user."""
    is_reranker = hyperparameters["method"] == "reranker"
    return _TEMPLATE.format(
        title="Reranker" if is_reranker else "Encoder",
        pipeline_tag="text-ranking" if is_reranker else "sentence-similarity",
        base_name=Path(base).name if Path(base).expanduser().is_dir() else base,
        usage=_RERANKER_USAGE if is_reranker else _ENCODER_USAGE,
        loss="BinaryCrossEntropyLoss" if is_reranker else "MultipleNegativesRankingLoss",
        training_count=training_count,
        validation_count=validation_count,
        mined="yes" if is_reranker or hyperparameters["mined"] else "no",
        epochs=hyperparameters["epochs"],
        batch_size=hyperparameters["batch_size"],
        learning_rate=hyperparameters["learning_rate"],
        seed=hyperparameters["seed"],
    )
