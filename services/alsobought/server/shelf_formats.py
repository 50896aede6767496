"""A filled shelf as JSON and as protobuf, written without an object for each plain result."""

# ruff: noqa: B905 (`strict` triples the time that `zip` takes to start)

from typing import Any

import orjson

from alsobought.api.results import Recommendation, Shelf
from alsobought.api.wire.enums import REASONS
from alsobought.api.wire.results import write_results
from alsobought.engine.stages.response import FilledShelf
from alsobought.v1 import recommender_pb2 as pb


def write_shelf(shelf: FilledShelf, message: pb.Shelf) -> pb.Shelf:
    if shelf.forms is None:
        _write_items(shelf, message)
    else:
        message.MergeFromString(shelf.written(_protobuf_items))
    message.response_id = shelf.response_id()
    message.snapshot = shelf.snapshot
    message.tier = shelf.tier
    message.path = shelf.path
    message.micros = shelf.micros
    if shelf.why_empty:
        message.why_empty = shelf.why_empty
    if shelf.unknown_ids:
        message.unknown_ids.extend(shelf.unknown_ids)
    return message


def _protobuf_items(shelf: FilledShelf) -> bytes:
    return _write_items(shelf, pb.Shelf()).SerializeToString()


def _write_items(shelf: FilledShelf, message: pb.Shelf) -> pb.Shelf:
    if shelf.detailed is not None:
        return write_results(shelf.detailed, message)
    ids_of, add = shelf.table.ids.take, message.items.add
    for rows, scores, reason in shelf.runs:
        number = REASONS.numbers[reason]
        for item_id, score in zip(ids_of(rows), scores):
            entry = add()
            entry.item_id, entry.score, entry.reason = item_id, score, number
    return message


def shelf_json(shelf: Shelf) -> bytes:
    """For the command line, which prints what HTTP answers."""
    return orjson.dumps(_document(shelf, list(map(_item_document, shelf.items)), shelf.response_id))


def shelf_document(shelf: FilledShelf) -> dict[str, Any]:
    """The shelf for orjson, without the columns and evidence that nobody asked for."""
    return _document(shelf, orjson.Fragment(shelf.written(_json_items)), shelf.response_id())


def _json_items(shelf: FilledShelf) -> bytes:
    if shelf.detailed is not None:
        return orjson.dumps(list(map(_item_document, shelf.detailed)))
    ids_of = shelf.table.ids.take
    return orjson.dumps(
        [
            {"item_id": item_id, "score": score, "reason": reason}
            for rows, scores, reason in shelf.runs
            for item_id, score in zip(ids_of(rows), scores)
        ]
    )


def _document(shelf: Shelf | FilledShelf, items: object, response_id: str) -> dict[str, Any]:
    document = {
        "items": items,
        "response_id": response_id,
        "snapshot": shelf.snapshot,
        "tier": shelf.tier,
        "path": shelf.path,
        "unknown_ids": shelf.unknown_ids,
        "micros": shelf.micros,
    }
    return document | {"why_empty": shelf.why_empty} if shelf.why_empty else document


def _item_document(item: Recommendation) -> dict[str, Any]:
    document: dict[str, Any] = {"item_id": item.item_id, "score": item.score, "reason": item.reason}
    if item.columns is not None:
        document["columns"] = item.columns
    if item.evidence is not None:
        document["evidence"] = item.evidence
    return document
