"""Split a collection's questions into a training set and a held-out test set."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from finguard.data.entries import Entry
from finguard.data.readers.queries import JudgedQuery, find_ambiguous_ids
from finguard.errors import InputError
from finguard.finetune.negative_mining import is_held_out
from finguard.qa.analyzer import AnalyzedText, analyze_text
from finguard.text import normalize_text

_TEST_FRACTION = 0.2


@dataclass(frozen=True)
class TrainingQuestion:
    """A question with the labels of its correct answers. Questions with one `group_id` stay in one set."""

    text: AnalyzedText
    labels: tuple[str, ...]
    group_id: str


@dataclass(frozen=True, kw_only=True)
class QuestionSplit:
    """The entries to index, which lack the wording of the test questions, and both sets of questions."""

    entries: list[Entry]
    training_questions: list[TrainingQuestion]
    test_questions: list[TrainingQuestion]


def get_answer_label(entry: Entry) -> str:
    """Return a label that is equal for entries with the same answer."""
    return normalize_text(entry.get_answer("en"))


def split_questions(entries: Sequence[Entry], judged_queries: Sequence[JudgedQuery]) -> QuestionSplit:
    """Hold out a fifth of `judged_queries` or, if there are none, of the entries' own questions."""
    training_questions: list[TrainingQuestion] = []
    test_questions: list[TrainingQuestion] = []
    for question in _convert_judged_queries(entries, judged_queries):
        is_test = is_held_out(question.group_id, _TEST_FRACTION)
        (test_questions if is_test else training_questions).append(question)

    indexed_entries = []
    label_counts = Counter(map(get_answer_label, entries))
    for entry in entries:
        label = get_answer_label(entry)
        group_id = normalize_text(entry.get_question("en") or "")
        texts = [analyze_text(text, language) for language, text in entry.questions]
        texts += map(analyze_text, entry.also_asked)
        # Real queries are the better test, so with those no entry is held out.
        is_test = not judged_queries and bool(group_id) and is_held_out(group_id, _TEST_FRACTION)
        if not is_test:
            indexed_entries.append(entry)
        elif label_counts[label] > 1:  # Another entry has the same answer, so this one is not indexed.
            label_counts[label] -= 1
        else:
            reduced_entry, texts = _hold_out_wording(entry, texts)
            indexed_entries.append(reduced_entry)
        questions = test_questions if is_test else training_questions
        questions += [TrainingQuestion(text, (label,), group_id) for text in texts]

    training_texts = {normalize_text(question.text.text) for question in training_questions}
    return QuestionSplit(
        entries=indexed_entries,
        training_questions=training_questions,
        test_questions=[
            question
            for question in test_questions
            if normalize_text(question.text.text) not in training_texts
        ],
    )


def _convert_judged_queries(
    entries: Sequence[Entry], queries: Sequence[JudgedQuery]
) -> Iterator[TrainingQuestion]:
    """Convert the queries that have a relevant entry in the collection."""
    if ambiguous_ids := find_ambiguous_ids(entries, queries):
        raise InputError(
            f"Several entries have the id {ambiguous_ids[0]!r}, so a query cannot refer to one of them. "
            "Give each entry a unique id.",
            code="ambiguous_entry_id",
            id=ambiguous_ids[0],
        )
    labels_by_id = {entry.id: get_answer_label(entry) for entry in entries}
    for query in queries:
        if labels := tuple(labels_by_id[entry_id] for entry_id in query.relevant if entry_id in labels_by_id):
            # Without an explicit group, repetitions of one query form a group.
            group_id = normalize_text(query.text) if query.group_id == query.id else query.group_id
            yield TrainingQuestion(analyze_text(query.text), labels, group_id)


def _hold_out_wording(entry: Entry, texts: list[AnalyzedText]) -> tuple[Entry, list[AnalyzedText]]:
    """Split the questions `texts` of `entry` into an entry to index and test questions that it lacks."""
    if entry.also_asked:
        return replace(entry, also_asked=()), texts[len(entry.questions) :]
    if len(texts) > 1:
        return replace(entry, questions=entry.questions[-1:]), texts[:-1]
    # The only question stays indexed, and half of its words are the test. Searching answers alone would
    # be another task, on which a model can gain much while it regresses on real queries.
    partial_question = " ".join(token.text for token in texts[0].content_tokens[::2])
    return entry, [analyze_text(partial_question or texts[0].text)]
