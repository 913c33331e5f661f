"""Entries and questions that several test modules use."""

FAQS = [
    {"id": entry_id, "category": category, "question": question, "answer": answer}
    for entry_id, category, question, answer in [
        ("card", "cards", "How do I block a lost debit card?", "Call 111-000-111 to block the card."),
        ("fee", "cards", "What is the annual fee of the credit card?", "The annual fee is Rs 3,000."),
        ("hours", "branches", "When are the branches open?", "Branches open from nine to five."),
        ("loan", "loans", "Can I repay my car loan early?", "Yes, with no penalty after one year."),
    ]
]

# (question, language, an excerpt of the built-in answer in that language)
ZAKAT_QUESTIONS = [
    ("zakat ka hisab kaise karein", "roman_ur", "maal ka 2.5% hai"),
    ("زکوٰۃ کا حساب کیسے کریں", "ur", "مال کا 2.5% ہے"),
    ("how to calculate zakat in Pakistan", "en", "Zakat is 2.5%"),
]

# (off-topic question, language)
OFF_TOPIC_QUESTIONS = [
    ("cricket world cup kis ne jeeta", "roman_ur"),
    ("کرکٹ ورلڈ کپ کس نے جیتا؟", "ur"),
    ("who won the cricket world cup", "en"),
]
