import pytest
from hypothesis import given
from hypothesis import strategies as st

from finguard.text import compute_phonetic_key, has_urdu, tokenize_words
from finguard.text.phonetics import PhoneticIndex


@pytest.mark.parametrize(
    ("spellings", "expected_key"),
    [
        ("zakat zkat zakaat زکات زکوٰۃ", "zkt"),
        ("qarz karz qarza قرض", "krz"),
        ("sood sud سود", "sd"),
        ("hisab hisaab حساب", "hsb"),
        ("tax ٹیکس", "tks"),
        ("munafa منافع", "mnf"),
        ("wirasat virasat وراثت", "wrst"),
        ("udhar ادھار", "adr"),
        ("cheque check چیک", "Ck"),
    ],
)
def test_compute_phonetic_key_both_scripts_share_one_key(spellings, expected_key):
    assert {compute_phonetic_key(word) for word in tokenize_words(spellings)} == {expected_key}


@given(st.lists(st.sampled_from("bdfgjklmnprstz"), min_size=2, max_size=5, unique=True), st.data())
def test_compute_phonetic_key_vowels_and_doubling_are_ignored(consonants, data):
    vowel = st.sampled_from(["", "a", "aa", "i", "ee", "u", "oo"])
    word = "".join(letter * data.draw(st.integers(1, 2)) + data.draw(vowel) for letter in consonants)
    assert compute_phonetic_key(word) == "".join(consonants)


@given(st.text("ابپتٹثجچحخدڈذرڑزژسشصضطظعغفقکگلمنںوہھیےۃآئؤۂۓ", min_size=1, max_size=12))
def test_compute_phonetic_key_any_urdu_word_has_latin_key(text):
    (word,) = tokenize_words(text)
    assert compute_phonetic_key(word).isalpha()
    assert not has_urdu(compute_phonetic_key(word))


def test_find_similar_words_same_key_ranks_by_vowels():
    similarities = PhoneticIndex(["سود", "سادہ", "قرض"]).find_similar_words("sood", 0.1)
    assert similarities.keys() == {"سود", "سادہ"}
    assert similarities["سود"] > similarities["سادہ"]
