"""Build training triplets from questions: native, cross-lingual and misspelled, with mined negatives."""

import random
from collections.abc import Iterator, Sequence

from finguard.common.arrays import Float32Array
from finguard.data.entries import Entry
from finguard.data.store.store import Store
from finguard.finetune.config import Method, Plan
from finguard.finetune.negative_mining import Triplet, mine_hard_negatives
from finguard.models import TextEncoder
from finguard.models.cached_encoder import embed_with_cache
from finguard.qa.analyzer import AnalyzedText, analyze_text, build_view_texts, select_rerank_excerpt
from finguard.qa.searcher import Searcher
from finguard.qa.training.splits import TrainingQuestion, get_answer_label
from finguard.text.misspelling import misspell_text

type _Example = tuple[str, str, str, str]
"""The kind, anchor, positive and negative of a triplet."""


def build_triplets(
    searcher: Searcher,
    questions: Sequence[TrainingQuestion],
    plan: Plan,
    store: Store,
    base_encoder: TextEncoder,
) -> tuple[list[Triplet], list[str]]:
    """Return the triplets, and the group id of each.

    `searcher` mines the negatives. The texts get the prompts of `base_encoder`, which will be trained.
    """
    rng = random.Random(plan.seed)
    entries = [searcher.get_entry(index) for index in range(len(searcher.index))]
    labels = [get_answer_label(entry) for entry in entries]
    indices_by_label: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        indices_by_label.setdefault(label, []).append(index)
    questions = rng.sample(questions, min(len(questions), plan.max_pairs))
    positive_indices = [rng.choice(indices_by_label[rng.choice(question.labels)]) for question in questions]
    vectors = embed_questions(questions, searcher.encoder, store)
    negative_indices = mine_hard_negatives(
        searcher.index,
        (
            searcher.build_query(question.text, vector)
            for question, vector in zip(questions, vectors, strict=True)
        ),
        positive_indices,
        searcher.ranking_config,
        labels,
        [str(entry.metadata.get("category", label)) for entry, label in zip(entries, labels, strict=True)],
        confusable=plan.confusable,
        seed=plan.seed,
    )

    rows = []
    for question, positive_index, negative_index in zip(
        questions, positive_indices, negative_indices, strict=True
    ):
        if negative_index is None or labels[negative_index] in question.labels:
            continue
        examples = _generate_examples(
            question.text, entries[positive_index], entries[negative_index], plan.method, base_encoder, rng
        )
        rows += [
            (Triplet(anchor, positive, negative, labels[positive_index], kind), question.group_id)
            for kind, anchor, positive, negative in examples
        ]
    if plan.method != "fast":
        rows = rng.sample(rows, min(len(rows), plan.max_pairs))
    return [triplet for triplet, _ in rows], [group_id for _, group_id in rows]


def embed_questions(
    questions: Sequence[TrainingQuestion], encoder: TextEncoder, store: Store
) -> Float32Array:
    """Embed `questions` as queries, through the store's cache."""
    texts = [encoder.query_prompt + question.text.encoder_input for question in questions]
    return embed_with_cache(texts, encoder, store)


def _generate_examples(
    text: AnalyzedText,
    positive: Entry,
    negative: Entry,
    method: Method,
    encoder: TextEncoder,
    rng: random.Random,
) -> Iterator[_Example]:
    """Yield the examples of one question. A kind ends with the view that it trains, if there is one."""
    variants = {"": text}
    if text.language == "roman_ur":
        variants["misspelt "] = analyze_text(misspell_text(text.text, rng))
    if method == "reranker":
        for prefix, variant in variants.items():
            positive_excerpt = select_rerank_excerpt(positive, variant)
            negative_excerpt = select_rerank_excerpt(negative, variant)
            yield f"{prefix}answer", variant.transliterated_text, positive_excerpt, negative_excerpt
        return

    positive_views = build_view_texts(positive, encoder.query_prompt, encoder.document_prompt)
    negative_views = build_view_texts(negative, encoder.query_prompt, encoder.document_prompt)
    # Translations of the question get a kind of their own, and train no adapter: one that learned from
    # them alone would come to require identical wording.
    translations = positive_views["question"][: len(positive.questions)]
    if encoder.query_prompt + text.encoder_input not in translations:
        translations = []
    paraphrases = positive_views["question"][len(translations) :]
    for prefix, variant in variants.items():
        anchor = encoder.query_prompt + variant.encoder_input
        yield f"{prefix}answer", anchor, positive_views["answer"][0], negative_views["answer"][0]
        for kind, questions in (("translation", translations), ("question", paraphrases)):
            other_questions = [question for question in questions if question != anchor]
            if other_questions and negative_views["question"]:
                yield (
                    prefix + kind,
                    anchor,
                    rng.choice(other_questions),
                    rng.choice(negative_views["question"]),
                )
    if (
        method == "full" and text.language != "en"
    ):  # Unanalyzed, so that the model also works outside FinGuard.
        yield (
            "native answer",
            encoder.query_prompt + text.text,
            encoder.document_prompt + positive.get_answer(text.language),
            encoder.document_prompt + negative.get_answer(text.language),
        )
