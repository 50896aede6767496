"""Measures the vote on labelled items, and picks k and the confidence that is enough."""

import numpy as np

from alsobought.audit.labels import Labels
from alsobought.audit.neighbours import Lists, Search
from alsobought.audit.results import ClassRecall, Confusion, CurvePoint, Threshold, Validation
from alsobought.audit.settings import AuditSettings
from alsobought.audit.vote import NO_VOTE, Ballot, Verdicts
from alsobought.retrieval.subset import Subset
from alsobought.similarity.compiled import Doubles, Mask, Rows

_CONFUSED_CLASSES = 15


def stratified_folds(classes: Rows, folds: int) -> Rows:
    """Deal each class out in turn. Places are shuffled already."""
    fold = np.empty(len(classes), np.int32)
    fold[np.argsort(classes, kind="stable")] = np.arange(len(classes)) % folds
    return fold


def across_folds(search: Search, labels: Labels, folds: int, depth: int) -> Lists:
    """Each labelled item's neighbours in the folds other than its own."""
    fold, lists = stratified_folds(labels.classes, folds), Lists.empty(labels.labelled, depth)
    for number in range(folds):
        held, others = np.flatnonzero(fold == number), np.zeros(len(labels.rows), bool)
        others[: labels.labelled] = fold != number
        lists.put(held, search.nearest(held.astype(np.int32), Subset(others), depth))
    return lists


def validate(held_out: Lists, labels: Labels, settings: AuditSettings) -> tuple[Ballot, Validation]:
    ballot, truth = Ballot(labels.classes, settings.vote, 1), labels.classes
    curve = []
    for k in settings.tried_ks(labels.labelled):
        right = ballot._replace(k=k).decide(held_out).classes == truth
        curve.append(
            CurvePoint(k, float(1 - right.mean()), 1 - float(_recalls(right, truth).mean()))
        )
    ballot = ballot._replace(k=settings.k or _best_k(curve, settings))
    verdicts = ballot.decide(held_out)
    right, sizes = verdicts.classes == truth, np.bincount(truth).tolist()
    recalls = _recalls(right, truth).tolist()
    return ballot, Validation(
        folds=settings.folds,
        accuracy=float(right.mean()),
        majority_accuracy=sizes[0] / labels.labelled,
        curve=curve,
        classes=list(map(ClassRecall, labels.names, sizes, recalls)),
        confusion=_confusion(labels, verdicts.classes),
        wanted_precision=settings.precision,
        threshold=least_threshold(verdicts, right, settings.precision),
    )


def _best_k(curve: list[CurvePoint], settings: AuditSettings) -> int:
    """Of equal errors the largest k, whose confidence says most."""
    if settings.vote == "ratio":
        return min(curve[::-1], key=lambda point: point.balanced_error).k
    return min(curve[::-1], key=lambda point: point.error).k


def least_threshold(verdicts: Verdicts, right: Mask, wanted: float) -> Threshold | None:
    """The lowest confidence from which votes pass the wanted precision by a standard error."""
    voted = verdicts.classes != NO_VOTE
    levels, level = np.unique(-verdicts.confidence[voted], return_inverse=True)
    count = np.cumsum(np.bincount(level))
    precision = np.cumsum(np.bincount(level, right[voted])) / count
    enough = np.flatnonzero(precision >= wanted + np.sqrt(wanted * (1 - wanted) / count))
    if not len(enough):
        return None
    at = enough[-1]
    return Threshold(float(-levels[at]), float(count[at] / count[-1]), float(precision[at]))


def _recalls(right: Mask, truth: Rows) -> Doubles:
    return np.bincount(truth, right) / np.bincount(truth)


def _confusion(labels: Labels, voted: Rows) -> Confusion:
    shown = min(len(labels.names), _CONFUSED_CLASSES)
    columns = np.where(voted == NO_VOTE, shown + 1, np.minimum(voted, shown))
    counts, listed = np.zeros((shown, shown + 2), np.int64), labels.classes < shown
    np.add.at(counts, (labels.classes[listed], columns[listed]), 1)
    return Confusion(labels.names[:shown], counts.tolist())
