"""The monthly instalment of a loan or a Murabaha."""

from decimal import Decimal
from typing import Literal, NamedTuple, get_args

from finguard.errors import InputError
from finguard.qa.arithmetic.calculation import Calculation, Number, parse_bounded_decimal, round_half_up
from finguard.qa.arithmetic.formatting import format_message, format_number, format_rupees
from finguard.text import Language

type Method = Literal["reducing", "flat", "murabaha"]

_METHODS = get_args(Method.__value__)
_MAX_MONTHS = 600
_MAX_PERCENT = 1000


class _Charge(NamedTuple):
    """The cost of financing. At most one field is set."""

    yearly_rate_percent: Decimal | None
    profit_percent: Decimal | None
    profit: Decimal | None

    @property
    def stated_names(self) -> list[str]:
        return [name for name, value in self._asdict().items() if value is not None]


def instalment(
    principal: Number,
    months: Number | None = None,
    yearly_rate_percent: Number | None = None,
    *,
    method: Method = "reducing",
    down_payment: Number = 0,
    profit: Number | None = None,
    profit_percent: Number | None = None,
    language: Language = "en",
) -> Calculation:
    """Calculate the monthly instalment on `principal` less `down_payment`.

    If the term, or the rate or profit, is missing, the result asks for it. A Murabaha takes one of
    `profit` in rupees, `profit_percent` for the whole term, or a flat `yearly_rate_percent`.

    Raises:
        InputError: A number is out of range, or the arguments are inconsistent.
    """
    price = parse_bounded_decimal("principal", principal)
    down_payment = parse_bounded_decimal("down_payment", down_payment)
    month_count = None if months is None else _parse_month_count(months)
    charge = _Charge(
        yearly_rate_percent=_parse_optional_percent("yearly_rate_percent", yearly_rate_percent),
        profit_percent=_parse_optional_percent("profit_percent", profit_percent),
        profit=None if profit is None else parse_bounded_decimal("profit", profit),
    )
    _validate_method(method, charge)
    if down_payment >= price:
        raise InputError(
            f"Nothing is left to finance: principal must exceed down_payment ({down_payment}), got {price}.",
            code="nothing_to_finance",
            principal=str(price),
            down_payment=str(down_payment),
        )
    if month_count is None or not charge.stated_names:
        prompts = []
        if not charge.stated_names:
            prompts.append(format_message("ask_profit" if method == "murabaha" else "ask_rate", language))
        if month_count is None:
            prompts.append(format_message("ask_months", language))
        return Calculation("instalment", "\n".join(prompts), None)

    financed_amount = price - down_payment
    if charge.yearly_rate_percent and method == "reducing":
        payment, steps = _compute_annuity(financed_amount, month_count, charge.yearly_rate_percent, language)
    else:
        payment, steps = _compute_flat_payment(financed_amount, month_count, charge, language)
    lines = [
        format_message("instalment", language, format_rupees(payment, language), month_count),
        _format_financed_amount(price, down_payment, language),
        *steps,
        format_message("murabaha_terms" if method == "murabaha" else "loan_terms", language),
    ]
    return Calculation("instalment", "\n".join(lines), round_half_up(payment))


def _parse_month_count(months: Number) -> int:
    value = parse_bounded_decimal("months", months, max_value=_MAX_MONTHS)
    if value < 1 or value != int(value):
        raise InputError(
            f"months must be a whole number from 1 to {_MAX_MONTHS}, got {months}.",
            code="invalid_month_count",
            months=str(months),
        )
    return int(value)


def _parse_optional_percent(name: str, number: Number | None) -> Decimal | None:
    return None if number is None else parse_bounded_decimal(name, number, max_value=_MAX_PERCENT)


def _validate_method(method: Method, charge: _Charge) -> None:
    if method not in _METHODS:
        raise InputError(
            f"method must be one of {', '.join(_METHODS)}, got {method!r}.",
            code="invalid_instalment_method",
            method=method,
        )
    names = charge.stated_names
    if len(names) > 1:
        raise InputError(
            f"Give only one of {', '.join(_Charge._fields)}, got {' and '.join(names)}.",
            code="conflicting_charges",
            parameters=names,
        )
    if names and charge.yearly_rate_percent is None and method != "murabaha":
        raise InputError(
            f"{names[0]} requires method='murabaha', got {method!r}. For a loan, give yearly_rate_percent.",
            code="profit_requires_murabaha",
            parameter=names[0],
            method=method,
        )


def _compute_annuity(
    amount: Decimal, month_count: int, yearly_rate_percent: Decimal, language: Language
) -> tuple[Decimal, list[str]]:
    """Return the payment on a reducing balance, and the steps as text."""
    growth_factor = 1 + yearly_rate_percent / 1200
    # A sum of discount factors stays accurate at small rates, where the closed form approaches 0/0.
    payment = amount / sum(growth_factor**-month for month in range(1, month_count + 1))
    total = payment * month_count
    monthly_rate_text = format_number(yearly_rate_percent / 12)
    return payment, [
        format_message("reducing", language, format_number(yearly_rate_percent), monthly_rate_text),
        format_message(
            "total", language, format_rupees(total, language), format_rupees(total - amount, language)
        ),
    ]


def _compute_flat_payment(
    amount: Decimal, month_count: int, charge: _Charge, language: Language
) -> tuple[Decimal, list[str]]:
    """Return the payment when a fixed markup is added to `amount`, and the steps as text."""
    if rate := charge.yearly_rate_percent:
        markup = amount * rate * month_count / 1200
        markup_text = format_rupees(markup, language)
        markup_step = format_message("flat", language, format_number(rate), month_count, markup_text)
    elif percent := charge.profit_percent:
        markup = amount * percent / 100
        markup_text = format_rupees(markup, language)
        markup_step = format_message("profit_once", language, format_number(percent), markup_text)
    else:
        markup = charge.profit or Decimal(0)
        markup_step = format_message(
            "profit" if markup else "free", language, format_rupees(markup, language)
        )
    total = amount + markup
    payment = total / month_count
    division_step = f"{format_rupees(total, language)} ÷ {month_count} = {format_rupees(payment, language)}"
    return payment, [markup_step, division_step]


def _format_financed_amount(price: Decimal, down_payment: Decimal, language: Language) -> str:
    if not down_payment:
        return format_message("financed", language, format_rupees(price, language))
    amounts = (price, down_payment, price - down_payment)
    return format_message(
        "financed_after", language, *(format_rupees(amount, language) for amount in amounts)
    )
