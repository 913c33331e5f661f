"""The options of a fine-tuning run."""

import math
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Literal, TypedDict, get_args

from finguard.errors import InputError

type Method = Literal["fast", "full", "reranker"]

MIN_TRIPLET_ANCHORS = 16

_DEFAULT_EPOCHS = {"fast": 12, "full": 1, "reranker": 1}
_DEFAULT_LEARNING_RATES = {"fast": 1e-3, "full": 1e-4, "reranker": 2e-5}
_DEFAULT_MAX_PAIRS = {"fast": 12_000, "full": 4000, "reranker": 4000}


class Hyperparameters(TypedDict):
    """The options that a trainer receives. They are hashed into the name of the run's directory."""

    method: Method
    epochs: int
    batch_size: int
    learning_rate: float
    mined: bool
    seed: int


@dataclass(frozen=True)
class Plan:
    """What to train, and how. None selects the method's default.

    Attributes:
        method: `fast` trains a small model on frozen vectors, `full` the encoder, and `reranker`
            the cross-encoder.
        base: The model to start from, instead of the active one.
        epochs: The number of passes over the training data.
        batch_size: The maximum number of rows per step, for `full` and `reranker`.
        learning_rate: The peak learning rate.
        pairs: The maximum size of the training set.
        mined: Whether to use mined negatives in addition to in-batch negatives.
        confusable: Pairs of categories across which negatives are preferably sampled.
        blocks: The number of residual blocks in the trajectory head.
        seed: The seed of sampling and training.
        export: A directory in which to save the triplets.
        activate: Whether to activate the model if its gain is proven.
    """

    method: Method = "fast"
    base: str | None = None
    epochs: int | None = None
    batch_size: int = 32
    learning_rate: float | None = None
    pairs: int | None = None
    mined: bool = True
    confusable: tuple[tuple[str, str], ...] = ()
    blocks: int = 1
    seed: int = 0
    export: Path | None = None
    activate: bool = True

    def __post_init__(self) -> None:
        if self.method not in get_args(Method.__value__):
            raise InputError(
                f"method must be fast, full or reranker, got {self.method!r}.",
                code="invalid_method",
                method=self.method,
            )
        _validate_positive("epochs", self.epochs)
        _validate_positive("learning_rate", self.learning_rate)
        _validate_positive("pairs", self.pairs)
        _validate_minimum("batch_size", self.batch_size, 2)
        _validate_minimum("blocks", self.blocks, 0)
        if self.base and self.method == "fast":
            raise InputError(
                f"base={self.base!r} requires the method full or reranker, because the method fast "
                "adapts the active encoder.",
                code="invalid_base",
                base=self.base,
            )

    @property
    def max_pairs(self) -> int:
        """`pairs`, or the method's default."""
        return self.pairs or _DEFAULT_MAX_PAIRS[self.method]

    def to_hyperparameters(self) -> Hyperparameters:
        """Serialize the options that affect training on given triplets, with the defaults filled in."""
        return {
            "method": self.method,
            "epochs": self.epochs or _DEFAULT_EPOCHS[self.method],
            "batch_size": self.batch_size,
            "learning_rate": self.learning_rate or _DEFAULT_LEARNING_RATES[self.method],
            "mined": self.mined,
            "seed": self.seed,
        }


def _validate_positive(name: str, value: object) -> None:
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise _create_parameter_error(name, value, "positive and finite")


def _validate_minimum(name: str, value: object, minimum: int) -> None:
    if not (isinstance(value, int) and value >= minimum):
        raise _create_parameter_error(name, value, f"an integer of at least {minimum}")


def _create_parameter_error(name: str, value: object, requirement: str) -> InputError:
    message = f"{name} must be {requirement}, got {value!r}."
    return InputError(message, code=f"invalid_{name}", options=(), **{name: value})
