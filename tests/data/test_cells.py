import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from alsobought.data import load_dataset
from alsobought.errors import DataError
from tests.data.reading import column, pairs, settings, write

TRICKY_IDS = ["007", "7", "NA", "null", "1e3", "9007199254740993"]


def with_column(name, values):
    items = [str(number) for number in range(len(values))]
    return pd.DataFrame({"user": "ann", "item": items, name: values})


def test_ids_come_back_as_typed(tmp_path):
    text = "user_id,item_id\n" + "".join(f"{name},{name}\n" for name in TRICKY_IDS)
    assert pairs(load_dataset(write(tmp_path, text))) == [(name, name) for name in TRICKY_IDS]


def test_long_numeric_ids_keep_their_digits(tmp_path):
    path = write(tmp_path, '{"user": 1, "item": 123456789012345678901234}\n', "a.jsonl")
    assert pairs(load_dataset(path)) == [("1", "123456789012345678901234")]
    frame = pd.DataFrame({"user": [1, "x"], "item": [9007199254740993, 1]})
    assert pairs(load_dataset(frame)) == [("1", "9007199254740993"), ("x", "1")]


def test_ids_that_passed_through_floats_join(tmp_path):
    dataset = load_dataset(write(tmp_path, "user,item\n17850.0,5.0\n17850,5\n17850,5.10\n"))
    assert pairs(dataset) == [("17850", "5"), ("17850", "5"), ("17850", "5.10")]
    assert dataset.catalog.aliases == {"5.0": 0}
    assert pairs(load_dataset(pd.DataFrame({"user": [17850.0], "item": [5]}))) == [("17850", "5")]


@pytest.mark.parametrize("rounded", ["1.23457E+12", 9007199254740993.0])
def test_rounded_ids_are_refused(rounded):
    with pytest.raises(DataError, match="item_id rounded"):
        load_dataset(pd.DataFrame({"user": ["ann"], "item": [rounded]}))


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-14T00:00:00Z",
        "2024-03-14 01:00:00 +0100",
        "2024-03-14 00:00:00 UTC",
        "2024/3/14",
        "14/03/2024",
        "3/14/24 12:00 AM",
        "14.03.2024 00:00",
        "14 Mar 2024",
        "March 14, 2024",
        "14-Mar-24",
        "20240314",
        "1710374400",
        "1710374400.25",
        1710374400000,
        45365,
    ],
)
def test_date_spellings(written):
    assert load_dataset(with_column("date", [written])).log.time.tolist() == [1710374400]


@pytest.mark.parametrize("written", ["2024-02-31", "March", "10:30", "9999-12-31", "soon"])
def test_impossible_dates_are_bad_rows(written):
    dataset = load_dataset(with_column("date", ["2024-03-14"] * 30 + [written]))
    assert dataset.report.dropped == {"unreadable or impossible date": 1}


def test_day_and_month_are_never_guessed():
    frame = with_column("date", ["01/02/2024"])
    with pytest.raises(DataError, match=r"line 1: 01/02/2024 could be.*--day-first"):
        load_dataset(frame)
    assert load_dataset(frame, None, settings(day_first=True)).log.time[0] == 1706745600
    assert load_dataset(frame, None, settings(day_first=False)).log.time[0] == 1704153600
    with pytest.raises(DataError, match="mixes day first"):
        load_dataset(with_column("date", ["13/02/2024", "02/13/2024"]))


@examples(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(1, 9_999_999), min_size=1, max_size=5),
    st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ","), ("'", ".")]),
    st.sampled_from(["{}", "${}", "{} €", "EUR {}"]),
)
def test_prices_in_any_style(cents, marks, form):
    style = str.maketrans({",": marks[0], ".": marks[1]})
    written = [form.format(f"{amount / 100:,.2f}".translate(style)) for amount in cents]
    prices = column(load_dataset(with_column("price", written)), "price")
    assert list(prices.values()) == [amount / 100 for amount in cents]


def test_thousands_or_decimals_are_never_guessed(tmp_path):
    path = write(tmp_path, "user;item;price\nann;a;1,250\n")
    with pytest.raises(DataError, match=r"line 2: 1,250 .*decimal_mark"):
        load_dataset(path)
    assert column(load_dataset(path, None, settings(decimal_mark=",")), "price") == {"a": 1.25}
    assert column(load_dataset(with_column("price", ["1,250", "2.5"])), "price")["0"] == 1250
