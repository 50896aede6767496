"""Predictions, error curves and oddness against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, metrics
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from alsobought.audit import AuditSettings, audit, read_subject
from alsobought.audit.labels import read_labels
from alsobought.audit.validation import stratified_folds
from tests.audit.reference import TABLES, WEIGHTS, compare

SCALERS = {"standard": StandardScaler, "range": MinMaxScaler, "none": FunctionTransformer}


@pytest.mark.parametrize("vote", WEIGHTS)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("table", TABLES)
def test_predictions_are_those_of_sklearn(table, metric, vote):
    compared, tied, different = compare(table, metric, vote, k=5)
    assert different == 0
    assert compared > 5 * tied


@pytest.fixture(scope="module")
def blobs():
    """Numbers with all their digits, in classes of unequal size that overlap."""
    points, classes = datasets.make_classification(
        200, 5, n_informative=4, n_redundant=0, n_classes=3, weights=[0.6, 0.3], random_state=0
    )
    points *= [1, 10, 100, 0.1, 1]
    table = pd.DataFrame(points, columns=list("abcde")).assign(kind=classes)
    return points, classes, read_subject(table, label="kind")


def run(subject, **settings):
    return audit(subject, AuditSettings("kind", metric="euclidean", **settings)).result(None)


@pytest.mark.parametrize("scale", SCALERS)
def test_leave_one_out_curve_and_the_best_k(blobs, scale):
    points, classes, subject = blobs
    result = run(subject, scale=scale)
    scaled = SCALERS[scale]().fit_transform(points)
    for point in result.validation.curve:
        model = KNeighborsClassifier(point.k, weights=WEIGHTS["weighted"])
        voted = model.fit(scaled, classes).predict(None)
        assert point.error == pytest.approx((voted != classes).mean())
        balanced = metrics.balanced_accuracy_score(classes, voted)
        assert point.balanced_error == pytest.approx(1 - balanced)
    errors = {point.k: point.error for point in result.validation.curve}
    assert errors[result.method.k] == min(errors.values())


def test_stratified_folds_with_recall_and_confusion(blobs):
    points, classes, subject = blobs
    labels = read_labels(subject, AuditSettings("kind"))
    rows = subject.catalog.items["item_id"].to_numpy(int)[labels.rows] - 1
    folds = stratified_folds(labels.classes, 4)[np.argsort(rows)]
    assert np.ptp(pd.crosstab(classes, folds).to_numpy(), axis=1).max() <= 1
    model = KNeighborsClassifier(7, weights=WEIGHTS["weighted"])
    voted = cross_val_predict(model, points, classes, cv=PredefinedSplit(folds))

    validation = run(subject, scale="none", k=7, folds=4).validation
    assert validation.confusion.labels == ["0", "1", "2"]
    expected = metrics.confusion_matrix(classes, voted).tolist()
    assert validation.confusion.counts == [[*row, 0, 0] for row in expected]
    recalls = metrics.recall_score(classes, voted, average=None)
    assert [own.recall for own in validation.classes] == pytest.approx(recalls)
    assert validation.majority_accuracy == (classes == 0).mean()


def test_oddness_is_the_kth_distance_over_the_neighbours_own(blobs):
    points, _, subject = blobs
    distances, near = NearestNeighbors(n_neighbors=6).fit(points).kneighbors()
    expected = distances[:, -1] / distances[near, -1].mean(axis=1)
    odd = run(subject, scale="none", k=6, odd_above=1.2).odd
    flagged = np.argsort(-expected)[: (expected > 1.2).sum()]
    assert len(flagged) > 5
    assert [int(item.item_id) - 1 for item in odd] == flagged.tolist()
    assert [item.oddness for item in odd] == pytest.approx(expected[flagged])
