"""The audit beside `KNeighborsClassifier`, on scikit-learn's bundled tables."""

from functools import cache

import numpy as np
from sklearn import datasets
from sklearn.neighbors import KNeighborsClassifier

from alsobought.audit import AuditSettings, audit, read_subject

TABLES = {"iris": datasets.load_iris, "digits": datasets.load_digits}
WEIGHTS = {"uniform": "uniform", "weighted": lambda distances: 1 / (distances**2 + 1e-9)}


@cache
def with_a_third_hidden(name):
    bunch = TABLES[name](as_frame=True)
    hidden = np.arange(len(bunch.frame)) % 3 == 0
    subject = read_subject(bunch.frame.assign(target=bunch.target.mask(hidden)), label="target")
    return bunch.data.to_numpy(), bunch.target.to_numpy(), hidden, subject


def compare(name, metric, vote, k):
    """How many predictions were compared, set aside as ties, and different."""
    points, classes, hidden, subject = with_a_third_hidden(name)
    model = KNeighborsClassifier(k, weights=WEIGHTS[vote], metric=metric, algorithm="brute")
    shares = model.fit(points[~hidden], classes[~hidden]).predict_proba(points[hidden])
    distances, near = model.kneighbors(points[hidden], k + 30)
    # It matters which of the items at the k-th distance are taken only if their classes differ.
    edge = np.isclose(distances, distances[:, [k - 1]], atol=1e-12)
    at_edge = np.ma.masked_array(classes[~hidden][near], ~edge)
    tied = edge[:, k] & (at_edge.min(axis=1) != at_edge.max(axis=1)).data
    second, first = np.sort(shares)[:, -2:].T
    tied |= np.isclose(first, second)

    settings = AuditSettings("target", metric=metric, scale="none", vote=vote, k=k)
    proposals = audit(subject, settings).findings.of_kind("proposal")
    ours = sorted(proposals, key=lambda finding: int(finding.item_id))
    same = model.predict(points[hidden]) == [int(finding.proposed) for finding in ours]
    same &= np.isclose(first, [finding.confidence for finding in ours], atol=1e-4)
    return int((~tied).sum()), int(tied.sum()), int((~same & ~tied).sum())
