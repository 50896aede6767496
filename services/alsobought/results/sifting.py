"""Decides which impressions and clicks count."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Literal

from sqlalchemy import Connection

from alsobought.engine.stages.response_id import ShownShelf, Signer
from alsobought.results.windows import CLICK_DAYS, REPORTING_DAYS
from alsobought.store.events.ledger import bookkeeping, tables
from alsobought.store.events.ledger.records import (
    HOUR,
    QUARTER,
    Click,
    Entries,
    Exposure,
    NewEvent,
    Sighting,
)
from alsobought.store.events.records import DAY

Flaw = Literal["forged", "late", "replayed", "not_on_shelf", "repeated"]
ProductOf = Callable[[str], str]
"""Gives a variant's parent, and any other id as it is."""
_CLOCK_SLACK = 5 * 60_000


def sift(
    connection: Connection, events: Sequence[NewEvent], signer: Signer, product_of: ProductOf
) -> Entries:
    reports = [
        (event, signer.read(event.response_id or "", event.visitor_id or ""))
        for event in events
        if event.type in ("impression", "click")
    ]
    sieve = _Sieve(connection, [(event, shown) for event, shown in reports if shown], product_of)
    for event, shown in reports:
        flaw = sieve.take(event, shown) if shown else "forged"
        if flaw and event.type == "click":
            sieve.entries.counts[event.moment // QUARTER, flaw, "", ""] += 1
    return sieve.entries


class _Sieve:
    def __init__(
        self,
        connection: Connection,
        reports: Sequence[tuple[NewEvent, ShownShelf]],
        product_of: ProductOf,
    ) -> None:
        self.entries, self._product_of = Entries(), product_of
        serials = {shown.serial for _, shown in reports}
        sightings = bookkeeping.known(connection, Sighting, tables.SIGHTINGS.c.serial, serials)
        self._sightings = {sighting.serial: sighting for sighting in sightings}
        clicks = bookkeeping.known(connection, Click, tables.CLICKS.c.serial, self._sightings)
        self._clicked = {(click.serial, click.product) for click in clicks}
        enrolled = {
            _viewer(event, number)
            for event, shown in reports
            if (number := shown.assignment.experiment)
        }
        exposures = bookkeeping.known(connection, Exposure, tables.EXPOSURES.c.viewer, enrolled)
        self._exposed = {exposure.viewer for exposure in exposures}

    def take(self, event: NewEvent, shown: ShownShelf) -> Flaw | None:
        is_timely = -_CLOCK_SLACK <= event.moment - shown.served <= CLICK_DAYS * DAY
        if not is_timely or event.received - shown.served > REPORTING_DAYS * DAY:
            return "late"
        # An id that was asked for nobody belongs to the first who reports it.
        own = Sighting(shown.serial, event.position, _viewer(event, shown.serial), seen=0)
        sighting = self._sightings.get(shown.serial, own)
        if sighting.viewer != own.viewer:
            return "replayed"
        if event.type == "click":
            return self._click(event, shown, sighting)
        return "repeated" if sighting.seen else self._impression(event, shown, sighting)

    def _click(self, event: NewEvent, shown: ShownShelf, sighting: Sighting) -> Flaw | None:
        item_id = event.item_id or ""
        product = self._product_of(item_id)
        if not (reason := shown.reason_of(product) or shown.reason_of(item_id)):
            return "not_on_shelf"
        if (shown.serial, product) in self._clicked:
            return "repeated"
        self._clicked.add((shown.serial, product))
        self._note(sighting)
        click = Click(event.position, shown.serial, product, shown.shelf, reason, event.moment)
        self.entries.clicks.append(click)
        self.entries.counts[event.moment // QUARTER, "clicks", shown.shelf, reason] += 1
        return None

    def _impression(self, event: NewEvent, shown: ShownShelf, sighting: Sighting) -> Flaw | None:
        self._note(sighting._replace(seen=1))
        # An empty shelf was not seen, though it exposes its visitor to an experiment.
        if reasons := {reason for reason, _ in shown.runs}:
            quarter = event.moment // QUARTER
            for reason in ("", *reasons):
                self.entries.counts[quarter, "impressions", shown.shelf, reason] += 1
        experiment, variant = shown.assignment
        if experiment and (viewer := _viewer(event, experiment)) not in self._exposed:
            self._exposed.add(viewer)
            exposure = Exposure(event.position, viewer, experiment, variant, event.moment)
            self.entries.exposures.append(exposure)
            self.entries.cohorts[experiment, variant, event.moment // HOUR] += 1
        return None

    def _note(self, sighting: Sighting) -> None:
        self._sightings[sighting.serial] = self.entries.sightings[sighting.serial] = sighting


def _viewer(event: NewEvent, scope: int) -> int:
    """Tells visitors apart within one response or experiment, and links none across them."""
    text = f"{scope} {event.visitor_id or event.owner}".encode()
    return int.from_bytes(hashlib.blake2s(text, digest_size=8).digest(), signed=True)
