"""A synthetic labeled history, and helpers to score predictions on it."""

import random
from datetime import date, timedelta
from pathlib import Path
from statistics import fmean

from finguard.transactions import Transaction

SAMPLES_DIRECTORY = Path(__file__).parents[1] / "data/readers/statements/samples"
PREDICTION_COLUMNS = ["merchant", "category", "confidence", "needs_review", "new_merchant", "alternatives"]
NAME_SUFFIXES = {
    "Meals": ["CAFE", "GRILL", "PIZZERIA"],
    "Fuel": ["PETROLEUM", "FUELS", "GAS STATION"],
    "Medicine": ["PHARMACY", "CHEMIST", "DRUGS"],
    "Lodging": ["HOTEL", "MOTEL", "INN"],
    "Tools": ["HARDWARE", "TIMBER", "TOOL HIRE"],
    "Reading": ["BOOKS", "BOOKSHOP", "PUBLISHING"],
    "Groceries": ["SUPERMARKET", "GROCER", "FOODS"],
    "Software": ["SOFTWARE", "CLOUD", "HOSTING"],
}
CATEGORIES = list(NAME_SUFFIXES)
TYPICAL_AMOUNTS = dict(zip(CATEGORIES, [20, 50, 15, 400, 90, 25, 70, 120], strict=True))
HOTEL_MERCHANT = "GRAND MARGALLA"  # Its rows are either Meals or Lodging.
MEANINGLESS_DESCRIPTOR = "ZQX*4471 REF"
START_DATE = date(2025, 1, 1)
DATE_AFTER_HISTORY = date(2026, 3, 20)


def generate_transactions(row_count):
    """Generate 8 rows a day, with a steady rate of new merchants, a few frequent ones and 4% label noise."""
    rng = random.Random(0)
    merchants = []
    rows = []
    for index in range(row_count):
        if index % 30 == 29:
            descriptor = HOTEL_MERCHANT
            category = rng.choice(["Meals", "Lodging"])
        else:
            if len(merchants) < len(CATEGORIES) or rng.random() < 0.17:
                category = CATEGORIES[len(merchants) % len(CATEGORIES)]
                brand = "".join(rng.choice("BDFGKLMNRSTVZ") + rng.choice("AEIOU") for _ in range(3))
                name = f"{brand} {rng.choice(NAME_SUFFIXES[category])}"
                merchants.append((name, category))
            else:
                name, category = merchants[int(len(merchants) * rng.random() ** 3)]
            descriptor = rng.choice([name, name, f"SQ *{name}", f"{name} #{rng.randrange(100, 999)}"])
        amount = round(TYPICAL_AMOUNTS[category] * rng.uniform(0.6, 1.5), 2)
        label = rng.choice(CATEGORIES) if index > 20 and rng.random() < 0.04 else category
        rows.append(Transaction(descriptor, START_DATE + timedelta(index // 8), amount, label))
    return rows


ROWS = generate_transactions(3400)
HISTORY_ROWS = ROWS[:3000]
TEST_ROWS = ROWS[3000:]
FREQUENT_MERCHANT = ROWS[0].descriptor.removeprefix("SQ *").partition(" #")[0]  # Its category is Meals.


def convert_to_records(rows):
    return [
        {name: getattr(row, name) for name in ("date", "descriptor", "amount", "category")} for row in rows
    ]


def compute_accuracy(predictions, rows):
    return fmean(
        prediction.category == row.category for prediction, row in zip(predictions, rows, strict=True)
    )
