from datetime import date

import pytest

from finguard.text.years import is_calendar_year, is_recent_year


def list_matching_years(predicate, today):
    return [year for year in range(1000, 3000) if predicate(str(year), today=today)]


@pytest.mark.parametrize(("current_year", "last_year"), [(2026, 2039), (2029, 2039), (2040, 2059)])
def test_is_recent_year_range_follows_current_date(current_year, last_year):
    assert list_matching_years(is_recent_year, date(current_year, 1, 1)) == list(range(2020, last_year + 1))


# The Hijri year 1450 starts in 2028.
@pytest.mark.parametrize(("current_year", "last_hijri_year"), [(2026, 1449), (2027, 1449), (2028, 1459)])
def test_is_calendar_year_hijri_range_follows_current_date(current_year, last_hijri_year):
    expected = [*range(1430, last_hijri_year + 1), *range(1900, 2100)]
    assert list_matching_years(is_calendar_year, date(current_year, 1, 1)) == expected


@pytest.mark.parametrize("token", ["", "salary", "2026k", "2,026", "1445.5"])
def test_year_predicates_other_token_is_not_year(token):
    assert not is_calendar_year(token)
    assert not is_recent_year(token)
