"""Audits of the snapshot in use: run on request, one at a time, and kept until it is replaced."""

import threading

from alsobought.audit import AuditSettings, audit_snapshot
from alsobought.audit.summary import describe_method
from alsobought.errors import AlsoboughtError, InvalidRequestError
from alsobought.server.console.visit import Visit
from alsobought.server.status import report
from alsobought.store.snapshot import Snapshot

MAX_LEVEL = 5

_State = dict[str, object]


class Audits:
    def __init__(self) -> None:
        self._states: dict[tuple[str, AuditSettings], _State] = {}
        self._changing, self._running = threading.Lock(), threading.Lock()

    def look(self, visit: Visit) -> _State:
        return self._states.get(_key(visit), {"state": "none"})

    def run(self, visit: Visit) -> _State:
        """Starts the audit unless it has been started, so a caller may repeat this to wait."""
        key = _key(visit)
        with self._changing:
            if key not in self._states:
                self._states = {k: state for k, state in self._states.items() if k[0] == key[0]}
                self._states[key] = {"state": "running"}
                # A daemon, so that a long audit does not hold up the server's stop.
                work = visit.engine.snapshot, key[1]
                threading.Thread(target=self._audit, args=work, name="audit", daemon=True).start()
            return self._states[key]

    def _audit(self, snapshot: Snapshot, settings: AuditSettings) -> None:
        state: _State
        try:
            with self._running:
                result = audit_snapshot(snapshot, settings)
            state = {"state": "done", "result": result, "summary": describe_method(result)}
        except AlsoboughtError as error:
            state = {"state": "failed", "message": str(error)}
        except Exception as error:
            state = {"state": "failed", "message": report(error).message}
        with self._changing:
            self._states[snapshot.manifest.id, settings] = state


def _key(visit: Visit) -> tuple[str, AuditSettings]:
    label = visit.text("label") or "category"
    if label not in ("category", "brand"):
        raise InvalidRequestError("label is category or brand; `alsobought audit` takes any column")
    visit.require_columns(label, "title")
    level = visit.number("level", MAX_LEVEL) or 1
    settings = AuditSettings(label, level if label == "category" else None)
    return visit.engine.snapshot.manifest.id, settings
