"""Products with code names, and queries that use those."""

PRODUCTS = {
    "falcon": "car loans",
    "mango": "home insurance",
    "glacier": "credit cards",
    "violin": "term deposits",
    "cactus": "foreign remittances",
    "comet": "safe lockers",
}


def build_queries():
    return [
        {"text": f"{prefix} {code} {suffix}", "relevant": code}
        for code in PRODUCTS
        for prefix in ("about", "I want", "help with", "explain", "is there")
        for suffix in ("please", "today", "for me", "now", "here", "soon")
    ]


def count_correct_hits(kb):
    return sum(kb.search(f"what is {code}")[0].text == f"We offer {name}." for code, name in PRODUCTS.items())
