"""The attributes that may take part in the vote: not the label, nor what was made from it."""

from typing import Any

import numpy as np
import pandas as pd

from alsobought.audit.labels import Labels
from alsobought.audit.settings import AuditSettings
from alsobought.audit.subject import Subject
from alsobought.data import Catalog
from alsobought.errors import InvalidRequestError


def voting_catalog(
    subject: Subject, labels: Labels, settings: AuditSettings
) -> tuple[Catalog, list[str]]:
    """The catalog by place with only such columns, and notes on those that were left out."""
    catalog = subject.catalog
    items = catalog.items.take(labels.rows).reset_index(drop=True)
    derived = {labels.column} | ({"title"} - subject.file_columns.keys())
    named = [subject.column(name) for name in settings.use]
    if barred := derived.intersection(named):
        raise InvalidRequestError(f"{min(barred)} cannot vote: it may give the label away")
    left_out = {"item_id", *derived, *map(subject.column, settings.ignore)}
    kept = [name for name in dict.fromkeys(named or [*items, "vector"]) if name not in left_out]
    columns = [str(name) for name in kept if name != "vector"]
    copies = [] if named else [name for name in columns if _restates(items[name], labels)]
    places = np.argsort(labels.rows)
    voting = Catalog(
        items[[name for name in columns if name not in copies]],
        other_categories=[
            (int(places[row]), path) for row, path in catalog.other_categories if "category" in kept
        ],
        vectors=catalog.vectors[labels.rows]
        if catalog.vectors is not None and "vector" in kept
        else None,
    )
    return voting, [
        f"{name} only restates the label, so it does not vote; naming it in --use lets it."
        for name in copies
    ]


def _restates(column: "pd.Series[Any]", labels: Labels) -> bool:
    """Whether the column has one value for each class, as a class's code or translation does."""
    codes, values = pd.factorize(column.iloc[: labels.count])
    if len(values) != len(labels.names):
        return False
    pairs = np.unique((codes.astype(np.int64) << 32 | labels.classes)[codes >= 0])
    return len(pairs) == len(np.unique(pairs & 0xFFFFFFFF)) == len(values)
