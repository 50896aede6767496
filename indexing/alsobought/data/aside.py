"""Lines that are no products: postage, fees, coupons and fuel.

A pattern must match a whole title or a whole category level, so that coffee is no fee.
"""

import re
from collections.abc import Callable, Collection

import numpy as np
import pyarrow as pa

from alsobought.config.input import InputConfig
from alsobought.data.categories import check_categories, subtrees
from alsobought.data.cells.coded import Coded, Mask, matching
from alsobought.data.products import rows_of
from alsobought.data.tables import Catalog

_SERVICE = (
    "standard|express|next|same|day|free|flat|rate|international|domestic|overnight|priority|"
    "economy|extra|additional|local|online|dotcom|uk|us|eu|dhl|ups|fedex"
)
_CARRIAGE = r"postage|shipping|delivery|carriage|freight|p ?& ?p|versand(kosten)?"
_CHARGED_FOR = (
    f"{_CARRIAGE}|handling|packing|packaging|bank|service|payment|processing|transaction|card|"
    "credit|cod|paypal|amazon|ebay|restocking|booking|admin|late|bag|fuel|small|order"
)
_CHARGE = "(fee|charge|surcharge|cost)s?"
_TITLES = (
    rf"(({_SERVICE})[ -])*({_CARRIAGE})( (and|&) (handling|packing|packaging))?( {_CHARGE})?",
    rf"(({_SERVICE}|{_CHARGED_FOR}) )+{_CHARGE}|fees?|surcharge",
    r"(shipping|package) (protection|insurance)|(bottle|can|crv) deposits?|(sales )?tax|vat",
    r"((store|manufacturer|discount) )?coupons?( code)?|discounts?|gratuity|rounding",
    r"manual|samples|(manual |price |stock )?adjustments?|(adjust )?bad debt",
    r"fuel|gasoline|(diesel|unleaded) fuel|(regular |premium )?unleaded( petrol| gasoline)?",
)
_TITLE = rf"(?i)^({'|'.join(_TITLES)})\.?$"
_UNTITLED_ID = r"(?i)^(postage|shipping|delivery|carriage|freight|fees?|coupon|discount|fuel)$"
# "Camping > Fuel" and "Office > Shipping" hold products, so these count only as departments.
_DEPARTMENT = re.compile(r"(?i)(fuel|postage|shipping|delivery|fees?|discounts?)( > |$)")
_ANY_LEVEL = re.compile(
    r"(?i)(^| > )(coupons?(/[^>]*)?|gasoline\W[^>]*unleaded|"
    r"bottle deposits?|crv deposit[^>]*)( > |$)"
)


def find_set_aside(catalog: Catalog, settings: InputConfig, *, defaults: bool = True) -> Mask:
    """The rows to leave out. Named ids decide over categories, and both over the defaults."""
    check_categories(
        [
            *(("input.set_aside_categories", path) for path in settings.set_aside_categories),
            *(("input.keep_categories", path) for path in settings.keep_categories),
        ],
        catalog,
    )
    aside = _in_subtrees(catalog, settings.set_aside_categories)
    if defaults and settings.set_aside_defaults:
        aside |= _by_default(catalog)
    aside &= ~_in_subtrees(catalog, settings.keep_categories)
    for ids, verdict in ((settings.set_aside_items, True), (settings.keep_items, False)):
        rows = rows_of(list(ids), catalog) if ids else np.zeros(0, np.int32)
        aside[rows[rows >= 0]] = verdict
    return aside


def _by_default(catalog: Catalog) -> Mask:
    titles = _column(catalog, "title")
    by_id = matching(_column(catalog, "item_id"), _UNTITLED_ID) & np.array(titles.is_null())
    by_category = _by_first_category(
        catalog, lambda path: bool(_DEPARTMENT.match(path) or _ANY_LEVEL.search(path))
    )
    return np.asarray(matching(titles, _TITLE) | by_id | by_category)


def _in_subtrees(catalog: Catalog, roots: Collection[str]) -> Mask:
    if not roots:
        return np.zeros(len(catalog), bool)

    def inside(path: str) -> bool:
        return any(subtree in roots for subtree in subtrees(path))

    found = _by_first_category(catalog, inside)
    found[[row for row, path in catalog.other_categories if inside(path)]] = True
    return found


def _by_first_category(catalog: Catalog, test: Callable[[str], bool]) -> Mask:
    paths = Coded.of(_column(catalog, "category"))
    return paths.spread(np.array([test(path) for path in paths.values.to_pylist()], bool), False)


def _column(catalog: Catalog, name: str) -> pa.Array:
    if name not in catalog.items:
        return pa.nulls(len(catalog), pa.string())
    return pa.array(catalog.items[name])
