"""Whether a listed product can be bought, from yes/no words or stock counts."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from alsobought.data.cells.coded import Coded
from alsobought.data.cells.numbers import read_numbers
from alsobought.data.columns import ColumnMap
from alsobought.data.sheet import Sheet
from alsobought.data.vocabulary import name_key

_YES = (
    "true t yes y x on ja wahr oui vrai si sí instock available active enabled publish published "
    "live backorder onbackorder preorder lowstock limitedavailability"
)
_NO = (
    "false f no n off nein falsch non faux outofstock soldout unavailable notavailable inactive "
    "disabled discontinued draft archived unpublished hidden private deleted"
)
_WORDS = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys(_NO.split(), 0.0)


def read_availability(sheet: Sheet, mapping: ColumnMap) -> pd.arrays.BooleanArray:
    """False where the product is out of stock or unpublished; null where nothing says."""
    answer = np.full(len(sheet.lines), np.nan)
    if "available" in mapping:
        answer, unreadable = _yes_or_no(sheet, sheet.text[mapping["available"][0]])
        sheet.reject(unreadable, "unreadable availability, left empty", keep=True)
        answer[_sells_without_stock(sheet) & (answer == 0)] = 1
    if "published" in mapping:
        published, _ = _yes_or_no(sheet, sheet.text[mapping["published"][0]])
        answer = np.fmin(answer, published)
        if "parent_id" in mapping:
            # Shopify says it only on a product's first row.
            parents = sheet.text[mapping["parent_id"][0]]
            hidden = parents.spread(parents.take(published == 0).counts() > 0, False)
            answer[hidden & np.isnan(published)] = 0
    return pd.arrays.BooleanArray(answer == 1, np.isnan(answer))


def _yes_or_no(sheet: Sheet, column: Coded) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """1, 0 or NaN for each row, and the rows that could not be read."""
    counts = read_numbers(column, ".", sheet.table.file, sheet.lines)
    words = [_WORDS.get(name_key(word), np.nan) for word in column.values.to_pylist()]
    by_word = column.spread(np.array(words, np.float64), np.nan)
    answer = np.where(np.isnan(counts.values), by_word, counts.values > 0)
    return answer, counts.unreadable & np.isnan(answer)


def _sells_without_stock(sheet: Sheet) -> NDArray[np.bool_]:
    """Shopify writes a count of 0 also for stock that it does not track, or may oversell."""
    columns = {name_key(sheet.table.names[at]): column for at, column in sheet.text.items()}
    sells = np.zeros(len(sheet.lines), bool)
    if tracker := columns.get("variantinventorytracker"):
        sells |= ~tracker.filled
    if policy := columns.get("variantinventorypolicy"):
        sells |= policy.matches("(?i)^continue$")
    return sells
