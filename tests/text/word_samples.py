"""Sample words of each language, for property tests."""

from hypothesis import strategies as st

URDU_WORDS = ["زکوٰۃ", "بینک", "کیسے", "ہے", "کھاتہ", "آمدنی", "مسئلہ", "ٹیکس", "گئے", "قرض", "سرمایہ"]
ROMAN_WORDS = ["kya", "kaise", "meri", "nahi", "kitna", "chahiye", "tankhwah", "hai"]
ENGLISH_WORDS = ["what", "how", "should", "which", "does", "about"]
LOANWORDS = ["ATM", "card", "account", "bank", "limit"]


def generate_words(vocabulary, *, min_size=1, max_size=6):
    return st.lists(st.sampled_from(vocabulary), min_size=min_size, max_size=max_size)
