"""Runs a whole audit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alsobought.audit.by_behaviour import behaviour_search
from alsobought.audit.by_gower import gower_search
from alsobought.audit.by_numbers import number_search
from alsobought.audit.columns import voting_catalog
from alsobought.audit.findings import Findings, oddness
from alsobought.audit.labels import Labels, read_labels
from alsobought.audit.neighbours import Lists, Search
from alsobought.audit.results import AuditResult, Method, Validation
from alsobought.audit.settings import AuditSettings
from alsobought.audit.subject import Subject
from alsobought.audit.validation import across_folds, validate
from alsobought.audit.vote import Ballot
from alsobought.errors import DataError, NotBuiltError
from alsobought.retrieval.subset import Subset
from alsobought.store.snapshot import Snapshot

LISTED = 100
# The best k for a vote is often too small to show how dense an item's surroundings are.
_ODD_K = 10
_RECALL_SAMPLE = 200


@dataclass(frozen=True)
class Audit:
    label: str
    method: Method
    validation: Validation
    findings: Findings
    notes: list[str]

    def result(self, limit: int | None = LISTED) -> AuditResult:
        """With the strongest `limit` findings of each kind."""
        return AuditResult(
            self.label,
            self.method,
            self.validation,
            self.findings.counts(),
            list(self.findings.of_kind("proposal", limit)),
            list(self.findings.of_kind("disagreement", limit)),
            list(self.findings.of_kind("odd", limit)),
            self.notes,
        )


class _Trial(NamedTuple):
    search: Search
    lists: Lists
    ballot: Ballot
    validation: Validation


def audit_snapshot(
    snapshot: Snapshot, settings: AuditSettings | None = None, limit: int | None = LISTED
) -> AuditResult:
    return audit(Subject.of_snapshot(snapshot), settings).result(limit)


def audit(subject: Subject, settings: AuditSettings | None = None) -> Audit:
    settings, notes = settings or AuditSettings(), list(subject.notes)
    labels = read_labels(subject, settings)
    depth = settings.tried_ks(labels.labelled)[-1]
    searches = _searches(subject, labels, settings, notes)
    trials = [_try(search, labels, settings, depth) for search in searches]
    if not trials:
        raise DataError(
            " ".join(["nothing but the label tells the items apart.", *notes])
            + " Give interactions, or a catalog with more columns"
        )
    (search, lists, ballot, validation), *others = sorted(
        trials, key=lambda trial: -trial.validation.accuracy
    )
    notes += map(_also_tried, others)
    odd_k = settings.k or min(_ODD_K, depth)
    odd = oddness(lists, odd_k), settings.odd_above
    second = next(((own.search.voters(own.lists), own.ballot) for own in others), None)
    voters = search.voters(lists)
    findings = Findings(subject.catalog, labels, voters, ballot, validation.threshold, odd, second)
    recall = _search_recall(search, lists, labels, ballot.k) if search.by_index else None
    method = Method(
        search.source, search.description, ballot.rule, ballot.k, odd_k, settings.odd_above, recall
    )
    return Audit(labels.description, method, validation, findings, notes)


def _searches(
    subject: Subject, labels: Labels, settings: AuditSettings, notes: list[str]
) -> Iterator[Search]:
    if settings.neighbours != "behaviour":
        catalog, left_out = voting_catalog(subject, labels, settings)
        notes += left_out
        if settings.metric != "gower":
            yield number_search(catalog, labels, settings)
        elif search := gower_search(catalog, labels, subject.config):
            yield search
    elif subject.behaviour is None:
        raise NotBuiltError(
            "neighbours by behaviour need interactions, or a snapshot with `together` or `similar`"
        )
    only_attributes = settings.neighbours == "attributes" or settings.asks_for_attributes
    if subject.behaviour and not only_attributes:
        yield behaviour_search(subject.behaviour, labels)


def _labelled(labels: Labels) -> Subset:
    return Subset(np.arange(len(labels.rows)) < labels.labelled)


def _try(search: Search, labels: Labels, settings: AuditSettings, depth: int) -> _Trial:
    lists = search.nearest(np.arange(len(labels.rows), dtype=np.int32), _labelled(labels), depth)
    held_out = (
        across_folds(search, labels, settings.folds, depth)
        if settings.folds
        else lists.take(slice(labels.labelled))
    )
    return _Trial(search, lists, *validate(search.voters(held_out), labels, settings))


def _also_tried(trial: _Trial) -> str:
    return (
        f"Neighbours by {trial.search.source} were tried too: "
        f"{(trial.lists.places[:, 0] >= 0).mean():.1%} of items have any, and "
        f"{trial.validation.accuracy:.1%} of all held-out labels came back."
    )


def _search_recall(search: Search, lists: Lists, labels: Labels, k: int) -> float:
    """The share of the true k neighbours that were found, or others as near."""
    sample = np.linspace(0, len(labels.rows) - 1, _RECALL_SAMPLE).astype(np.int32)
    exact = search.nearest(sample, _labelled(labels), k, exact=True).distances
    found = lists.distances[sample, :k]
    hits = (found <= exact[:, -1:]) & (found < search.reach)
    wanted = int((exact < search.reach).sum())
    return float(hits.sum() / wanted) if wanted else 1.0
