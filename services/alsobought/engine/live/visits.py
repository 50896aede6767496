"""Looks up what the visitor of a query has done lately."""

from collections.abc import Callable

from alsobought.api.queries import Query
from alsobought.engine.live.events import LiveEvents, no_tokens
from alsobought.engine.queries import Access
from alsobought.engine.stages.context_reader import require_histories
from alsobought.engine.stages.visit import Visit
from alsobought.engine.validation import check_id, check_query
from alsobought.store.events.records import now

VisitorCheck = Callable[[str, str, Access], str | None]
"""Given a visitor's id and a token, refuses the caller or returns the token's user, if any."""


def any_visitor(visitor_id: str, token: str, access: Access) -> str | None:
    return no_tokens(token) if token else None


class Visits:
    """For one request, so that all its shelves share one reading of the database."""

    def __init__(self, events: LiveEvents, check: VisitorCheck) -> None:
        self._events, self._check = events, check
        self._known: dict[tuple[str, str, str], Visit] = {}

    def of(self, query: Query, access: Access) -> Visit:
        check_query(query)
        for id_ in (key := (query.visitor_id or "", query.user_token or "", query.user_id or "")):
            check_id(id_)
        if key not in self._known:
            self._known[key] = self._read(*key, access)
        return self._known[key]

    def _read(self, visitor_id: str, token: str, user_id: str, access: Access) -> Visit:
        signed_user = self._check(visitor_id, token, access)
        if user_id:
            require_histories(access)
        recent = self._events.recent(visitor_id, user_id or signed_user, trusted=access.histories)
        return Visit(recent.user_id or "", recent.events, now())
