"""The classification head: its gradients, its optimizer, its training and its stored form."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

from finguard.finetune.head_gradients import PATH_MARGIN, compute_gradients
from finguard.finetune.heads import HeadConfig, initialize_parameters, train_head
from finguard.finetune.optimizer import AdamW
from finguard.models.classification_head import ClassificationHead, HeadParameters

DIMENSION = 32
CATEGORY_COUNT = 5


def normalize_rows(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.fixture
def dataset():
    """Clustered embeddings, their one-hot targets, and category embeddings that are unrelated to them."""
    rng = np.random.default_rng(0)
    targets = np.eye(CATEGORY_COUNT)[rng.integers(CATEGORY_COUNT, size=400)]
    centroids, category_embeddings = rng.normal(size=(2, CATEGORY_COUNT, DIMENSION))
    embeddings = targets @ centroids + rng.normal(size=(len(targets), DIMENSION))
    arrays = normalize_rows(embeddings), targets, normalize_rows(category_embeddings)
    return [array.astype(np.float32) for array in arrays]


@pytest.mark.parametrize(("block_count", "path_weight"), [(0, 0), (0, 0.5), (2, 0.5)])
def test_compute_gradients_matches_finite_differences(block_count, path_weight):
    rng = np.random.default_rng(0)
    row_count = 12
    embeddings = normalize_rows(rng.normal(size=(row_count, DIMENSION)))
    targets = rng.dirichlet(np.ones(CATEGORY_COUNT), row_count)
    categories, parents = map(normalize_rows, rng.normal(size=(2, CATEGORY_COUNT, DIMENSION)))
    depth_masks = rng.choice([0, 1.25], (block_count, row_count, 1), p=[0.2, 0.8])
    initial = initialize_parameters(CATEGORY_COUNT, DIMENSION, block_count=block_count, rng=rng).to_arrays()
    arrays = {name: array + rng.normal(0, 0.1, array.shape) for name, array in initial.items()}  # In float64.

    def compute_loss(arrays):
        head = ClassificationHead(HeadParameters.from_arrays(arrays), categories)
        activations = head.compute_activations(embeddings, depth_masks=depth_masks)
        labels = targets.argmax(1)
        parent_cosines = (activations.projected.vectors * parents[labels]).sum(1)
        hinge = np.maximum(
            0, PATH_MARGIN + parent_cosines - activations.cosines[np.arange(row_count), labels]
        )
        assert 0 < np.count_nonzero(hinge) < row_count
        cross_entropy = -(targets * log_softmax(activations.logits, axis=1)).sum(1)
        return (cross_entropy + path_weight * hinge).mean()

    head = ClassificationHead(HeadParameters.from_arrays(arrays), categories)
    gradients = compute_gradients(
        head,
        head.compute_activations(embeddings, depth_masks=depth_masks),
        targets,
        parent_embeddings=parents if path_weight else None,
        path_weight=path_weight,
    ).to_arrays()
    for name, array in arrays.items():
        step = 1e-6 * rng.normal(size=array.shape)
        difference = compute_loss(arrays | {name: array + step}) - compute_loss(arrays | {name: array - step})
        assert 2 * np.vdot(gradients[name], step) == pytest.approx(difference, rel=1e-4, abs=1e-14), name


def test_adamw_matches_reference_formulas():
    rng = np.random.default_rng(0)
    step_count = 20
    expected = rng.normal(size=6)
    expected_average = expected.copy()
    parameters = {"weights": expected.copy()}
    optimizer = AdamW(parameters, learning_rate=0.1, step_count=step_count)
    first_moment = second_moment = 0
    for step in range(step_count):
        gradient = rng.normal(0, 0.4, 6)  # Some norms exceed 1.
        optimizer.apply_gradients({"weights": gradient.copy()})
        gradient /= max(1, np.linalg.norm(gradient))
        first_moment = 0.9 * first_moment + 0.1 * gradient
        second_moment = 0.999 * second_moment + 0.001 * gradient**2
        denominator = np.sqrt(second_moment / (1 - 0.999 ** (step + 1))) + 1e-8
        update = first_moment / (1 - 0.9 ** (step + 1)) / denominator
        expected -= 0.05 * (1 + np.cos(np.pi * step / step_count)) * (update + 0.05 * expected)
        expected_average += 10 / step_count * (expected - expected_average)
    assert parameters["weights"] == pytest.approx(expected)
    assert optimizer.averaged_parameters["weights"] == pytest.approx(expected_average)


@pytest.mark.parametrize("block_count", [0, 1])
def test_train_head_generalizes_and_scores_rows_independently(dataset, block_count):
    embeddings, targets, category_embeddings = dataset
    train_targets = targets.copy()
    train_targets[300:] = 0
    head = train_head(embeddings, train_targets, category_embeddings, HeadConfig(blocks=block_count)).head
    logits = head.compute_logits(embeddings[300:])
    assert logits.dtype == np.float32
    assert np.mean(logits.argmax(1) == targets[300:].argmax(1)) > 0.9
    reloaded = ClassificationHead.from_arrays(head.to_arrays())
    assert np.array_equal(logits, [reloaded.compute_logits(row[None])[0] for row in embeddings[300:]])


def test_train_head_result_depends_only_on_seed(dataset):
    first, repeated, other = (
        train_head(*dataset, HeadConfig(seed=seed)).head.parameters.projection.weight for seed in (0, 0, -1)
    )
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)


def test_head_config_stored_form_keeps_released_keys():
    stored = {
        "blocks": 2,
        "path_weight": 0.5,
        "epochs": 7,
        "learning_rate": 0.1,
        "noise": 0.2,
        "masking": 0.3,
        "seed": 4,
    }
    config = HeadConfig.from_dict(stored)
    assert (config.noise_std, config.dropout_rate) == (0.2, 0.3)
    assert config.to_dict() == stored
    assert HeadConfig.from_dict({"blocks": 2}) == replace(HeadConfig(), blocks=2)
