"""Extractive answers from passages."""

import pytest

from finguard.qa.extraction import extract_answer
from finguard.qa.results import Hit

URDU_SENTENCES = [
    "قرض کی حد 750,000 روپے ہے۔",
    "واپسی کی مدت 36 ماہ ہے۔",
    "قسط دیر سے دینے پر ۸۵۰ روپے جرمانہ لگتا ہے۔",
]
ENGLISH_SENTENCES = [
    "The loan limit is Rs. 750,000.",
    "You repay within 36 months.",
    "A late instalment has a penalty of Rs 850.",
]
ROMAN_URDU_SENTENCES = [
    "Qarz ki had 750,000 rupay hai.",
    "Wapsi ki muddat 36 mah hai.",
    "Qist der se dene par 850 rupay jurmana hai.",
]
ENGLISH_PASSAGE = " ".join(ENGLISH_SENTENCES)


def create_hit(text, question=None):
    return Hit("a#1", 1.0, text, "a", None, question, None, {})


@pytest.mark.parametrize("sentences", [URDU_SENTENCES, ENGLISH_SENTENCES, ROMAN_URDU_SENTENCES])
@pytest.mark.parametrize(
    "question", ["دیر پر جرمانہ کتنا ہے؟", "der par jurmana kitna hai?", "What is the late penalty?"]
)
def test_extract_answer_any_language_pair_returns_matching_sentence(sentences, question):
    assert extract_answer(create_hit(" ".join(sentences)), question) == sentences[2]


def test_extract_answer_table_row_includes_header():
    rows = ["| Card | Yearly fee |", "| Classic card | Rs 1,850 |", "| Gold card | Rs 3,400 |"]
    hit = create_hit("\n".join(["Prices follow.", "", *rows]))
    assert extract_answer(hit, "Gold card fee") == f"{rows[0]}\n{rows[2]}"


def test_extract_answer_number_in_next_sentence_is_included():
    hit = create_hit("Cards are blue. A fee applies. It is Rs 35.")
    assert extract_answer(hit, "fee?") == "A fee applies. It is Rs 35."


def test_extract_answer_lead_in_includes_following_lines():
    hit = create_hit("Welcome.\nBring these papers:\nCNIC\nPayslip")
    assert extract_answer(hit, "which papers?") == "Bring these papers:\nCNIC\nPayslip"


def test_extract_answer_no_shared_term_returns_first_sentences():
    assert extract_answer(create_hit(" ".join(ENGLISH_SENTENCES * 2)), "zebra") == ENGLISH_PASSAGE


def test_extract_answer_faq_returns_whole_text():
    assert extract_answer(create_hit(ENGLISH_PASSAGE, "Loan terms?"), "penalty") == ENGLISH_PASSAGE
