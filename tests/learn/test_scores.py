import numpy as np
import pytest
from scipy.special import stdtrit
from scipy.stats import binomtest
from sklearn import metrics

from spdtool.learn import scores
from spdtool.learn.scores import student_quantile


@pytest.mark.parametrize("classes", [2, 3])
def test_measures_equal_scikit_learns(classes):
    rng = np.random.default_rng(0)
    truth = rng.choice(classes, 60, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    values = np.round(rng.random((60, classes)) + 0.3 * np.eye(classes)[truth], 1)
    predicted = values.argmax(axis=1)
    assert scores.accuracy(truth, values) == metrics.accuracy_score(truth, predicted)
    assert scores.balanced_accuracy(truth, values) == pytest.approx(
        metrics.balanced_accuracy_score(truth, predicted)
    )
    assert (
        scores.confusion(truth, predicted, classes) == metrics.confusion_matrix(truth, predicted)
    ).all()
    assert scores.r2(truth, values[:, :1]) == pytest.approx(metrics.r2_score(truth, values[:, 0]))
    two = np.minimum(truth, 1)
    area = metrics.roc_auc_score(two, values[:, 1] - values[:, 0])
    assert scores.auc(two, values[:, :2]) == pytest.approx(area)


@pytest.mark.parametrize("right", [100, 140, 200])
def test_independent_rows_get_wilsons_interval(right):
    truth = np.zeros(200, int)
    values = np.eye(2)[(np.arange(200) >= right) * 1]
    _, *interval = scores.estimate(scores.accuracy, truth, values, np.arange(200))
    assert interval == pytest.approx(binomtest(right, 200).proportion_ci(method="wilson"), abs=2e-3)


def test_copies_of_a_subjects_row_do_not_narrow_the_interval():
    truth, units = np.zeros(20, int), np.arange(20)
    values = np.eye(2)[(units >= 14) * 1]
    once = scores.estimate(scores.accuracy, truth, values, units)
    copies = (np.repeat(array, 30, axis=0) for array in (truth, values, units))
    assert scores.estimate(scores.accuracy, *copies) == pytest.approx(once)


def test_student_quantile_is_that_of_scipy():
    freedoms = range(1, 200)
    ours = [student_quantile(freedom) for freedom in freedoms]
    assert ours == pytest.approx(stdtrit(freedoms, 0.975), rel=1e-6)
