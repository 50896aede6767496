"""A shelf as JSON, for HTTP and the command line alike."""

from typing import Any

import orjson

from alsobought.engine.results import Recommendation, Shelf


def shelf_json(shelf: Shelf) -> bytes:
    return orjson.dumps(shelf_document(shelf))


def shelf_document(shelf: Shelf) -> dict[str, Any]:
    """The shelf for orjson, without the columns and evidence that nobody asked for."""
    return {
        "items": [_item_document(item) for item in shelf.items],
        "response_id": shelf.response_id,
        "snapshot": shelf.snapshot,
        "tier": shelf.tier,
        "path": shelf.path,
        "unknown_ids": shelf.unknown_ids,
        "micros": shelf.micros,
    }


def _item_document(item: Recommendation) -> dict[str, Any]:
    document: dict[str, Any] = {"item_id": item.item_id, "score": item.score, "reason": item.reason}
    if item.columns is not None:
        document["columns"] = item.columns
    if item.evidence is not None:
        document["evidence"] = item.evidence
    return document
