"""Turns catalog columns into the arrays that the Gower similarity reads."""

import zlib
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from alsobought.config.shelves import AttributesConfig
from alsobought.data.tables import Catalog
from alsobought.errors import ConfigError
from alsobought.similarity.compiled import Floats, Offsets, Rows, frozen, offsets_of

_DEFAULT_WEIGHTS = {"category": 3.0, "title": 2.0, "vector": 3.0, "brand": 1.0, "price": 1.0}
# All other columns share this weight, so that a wide catalog does not drown the ones above.
_OTHER_COLUMNS_WEIGHT = 1.0
_NOT_ATTRIBUTES = {"item_id", "parent_id", "available", "url", "image"}
MISSING_CODE = -1


class NumberColumn(NamedTuple):
    name: str
    low: float
    span: float
    """The difference at which two values have nothing in common."""
    order: list[str]
    """For an ordered column, its values from least to most."""


class Encoding(NamedTuple):
    """What was learned from the catalog, so that new items are encoded as listed ones were."""

    code_columns: list[str]
    number_columns: list[NumberColumn]
    words: Rows
    """Ascending hashes of the titles' words."""
    word_weights: Floats
    vector_length: int
    weights: Floats
    """Of category, title and vector, then each code column, then each number column."""


class Features(NamedTuple):
    categories: Rows
    codes: Rows
    """(items, code columns) hashes of values, or MISSING_CODE."""
    numbers: Floats
    """(items, number columns) in units of each column's span, or NaN."""
    word_offsets: Offsets
    words: Rows
    """Ascending in each item."""
    word_values: Floats
    """Rarity of each word; of length 1 in each item."""
    vectors: Floats
    """(items, d), of length 1 or 0."""


def learn_encoding(catalog: Catalog, config: AttributesConfig) -> Encoding:
    items = catalog.items
    if unknown := sorted({*config.weights, *config.ordered} - {*items.columns, "vector"}):
        raise ConfigError(
            f"attributes: the catalog has no column {unknown[0]!r}; it has "
            + ", ".join(items.columns)
        )
    others = [
        name
        for name in items
        if name not in _NOT_ATTRIBUTES | _DEFAULT_WEIGHTS.keys()
        and (name in config.ordered or _tells_apart(items[name]))
    ]
    weights = dict.fromkeys(map(str, others), _OTHER_COLUMNS_WEIGHT / max(len(others), 2))
    weights |= _DEFAULT_WEIGHTS | config.weights
    used = [name for name in items if weights.get(str(name)) and name not in ("category", "title")]
    numbers = [
        _number_column(items[name], list(config.ordered.get(str(name), ())))
        for name in used
        if name in config.ordered or pd.api.types.is_float_dtype(items[name])
    ]
    number_names = [column.name for column in numbers]
    codes = [str(name) for name in used if name not in number_names]
    words, counts = np.unique(_title_words(catalog)[1], return_counts=True)
    names = ["category", "title", "vector", *codes, *number_names]
    return Encoding(
        codes,
        numbers,
        frozen(words, np.int32),
        frozen(np.log1p(len(items) / np.maximum(counts, 1)), np.float32),
        0 if catalog.vectors is None else catalog.vectors.shape[1],
        frozen([weights[name] for name in names], np.float32),
    )


def encode(catalog: Catalog, categories: Rows, encoding: Encoding) -> Features:
    items, count = catalog.items, len(catalog)
    codes = np.full((count, len(encoding.code_columns)), MISSING_CODE, np.int32)
    for place, name in enumerate(encoding.code_columns):
        if name in items:
            codes[:, place] = _hashes(pc.utf8_lower(pa.array(items[name].astype("str"))))
    numbers = np.full((count, len(encoding.number_columns)), np.nan, np.float32)
    for place, (name, low, span, order) in enumerate(encoding.number_columns):
        if name in items:
            numbers[:, place] = (_magnitudes(items[name], order) - low) / span
    vectors = np.zeros((count, encoding.vector_length), np.float32)
    if catalog.vectors is not None:
        lengths = np.linalg.norm(catalog.vectors, axis=1, keepdims=True)
        np.divide(catalog.vectors, lengths, out=vectors, where=lengths > 0)
    return Features(
        frozen(categories, np.int32),
        frozen(codes, np.int32),
        frozen(numbers, np.float32),
        *_weighted_words(catalog, encoding),
        frozen(vectors, np.float32),
    )


def _tells_apart(column: "pd.Series[Any]") -> bool:
    """A constant says nothing, and nor does text that is unique to each item, like a barcode."""
    distinct = column.nunique()
    return distinct > 1 and (pd.api.types.is_float_dtype(column) or distinct < column.count())


def _magnitudes(column: "pd.Series[Any]", order: list[str]) -> Any:
    if order:
        ranks = {value.casefold(): float(rank) for rank, value in enumerate(order)}
        return column.astype("str").str.casefold().map(ranks).to_numpy(float)
    values = column.to_numpy(float, na_value=np.nan)
    # Shoppers compare prices by ratio.
    return np.log(np.where(values > 0, values, np.nan)) if column.name == "price" else values


def _number_column(column: "pd.Series[Any]", order: list[str]) -> NumberColumn:
    values = _magnitudes(column, order)
    name, known = str(column.name), np.isfinite(values)
    if order:
        if len(strays := column[~known].dropna()):
            raise ConfigError(f"attributes.ordered.{name}: add the value {strays.iloc[0]!r}")
        return NumberColumn(name, 0.0, max(len(order) - 1.0, 1.0), order)
    # One mistyped price must not squeeze all others together.
    low, high = (
        np.quantile(values[known], [0.01, 0.99], method="nearest") if known.any() else (0, 0)
    )
    return NumberColumn(name, float(low), float(high - low) or 1.0, order)


def _hashes(texts: Any) -> Rows:
    distinct = pc.unique(texts).drop_null()
    hashes = [zlib.crc32(text.encode()) >> 1 for text in distinct.to_pylist()]
    places = pc.index_in(texts, distinct).fill_null(len(hashes)).to_numpy()
    return frozen(np.array([*hashes, MISSING_CODE])[places], np.int32)


def _title_words(catalog: Catalog) -> tuple[Offsets, Rows]:
    """(row, word) of each distinct word of each title. A further category counts as a word."""
    rows = [np.array([row for row, _ in catalog.other_categories], np.int64)]
    words = [_hashes(pa.array([path for _, path in catalog.other_categories], pa.string()))]
    if "title" in catalog.items:
        titles = pc.utf8_lower(pa.array(catalog.items["title"].astype("str")))
        split = pc.split_pattern_regex(titles, r"[^\pL\pN\pM]+")
        texts = pc.list_flatten(split)
        real = pc.not_equal(texts, "")
        rows.append(pc.list_parent_indices(split).filter(real).to_numpy())
        words.append(_hashes(texts.filter(real)))
    keys = np.sort(np.concatenate(rows) << 32 | np.concatenate(words))
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return keys >> 32, (keys & 0xFFFFFFFF).astype(np.int32)


def _weighted_words(catalog: Catalog, encoding: Encoding) -> tuple[Offsets, Rows, Floats]:
    rows, words = _title_words(catalog)
    places = np.searchsorted(encoding.words, words)
    known = places < len(encoding.words)
    known[known] = encoding.words[places[known]] == words[known]
    rows, words, values = rows[known], words[known], encoding.word_weights[places[known]]
    lengths = np.sqrt(np.bincount(rows, values**2, len(catalog)))
    offsets = offsets_of(np.bincount(rows, minlength=len(catalog)))
    return offsets, frozen(words, np.int32), frozen(values / lengths[rows], np.float32)
