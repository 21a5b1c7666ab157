import numpy as np
import pytest
from scipy import stats

from morphoflux.cohort.anova import sides_by_individuals
from morphoflux.cohort.reliability import agreement, mean_with_interval, per_arm
from morphoflux.cohort.scores import Magnitudes, Reference, against_ratings
from morphoflux.cohort.sides import side_maps
from morphoflux.cohort.similarity import distances, patches_of

# Oxygen use of two limpets at three salinities (Sokal and Rohlf, Biometry).
LIMPETS = """
7.16 6.78 13.60 8.93 8.26 14.00 16.10 9.66  6.14 3.86 10.40 5.49 6.14 10.00 11.60 5.80
5.20 5.20 7.18 6.37 13.20 8.39 10.40 7.18  4.47 9.90 5.75 11.80 4.95 6.49 5.44 9.90
11.11 9.74 18.80 9.74 10.50 14.60 11.10 11.80 9.63 6.38 13.4 14.5 14.5 10.2 17.7 12.3
"""
# Six targets and four judges (Shrout and Fleiss 1979).
JUDGED = [
    [9, 2, 5, 8],
    [6, 1, 3, 2],
    [8, 4, 6, 8],
    [7, 1, 2, 6],
    [10, 5, 6, 9],
    [6, 2, 4, 7],
]


def test_the_anova_gives_the_textbook_table():
    values = np.array(LIMPETS.split(), float).reshape(3, 2, 8, 1).swapaxes(1, 2)
    table = sides_by_individuals(list(values))
    assert [row.df for row in table] == [2, 1, 2, 42]
    squares = [row.sum_of_squares for row in table]
    assert squares == pytest.approx([181.321, 16.638, 23.926, 401.521], abs=1e-3)
    assert (table[2].f, table[2].p_value) == pytest.approx((1.251, 0.297), abs=1e-3)
    assert table[1].f == pytest.approx(16.638 / (23.926 / 2), abs=1e-3)


def test_without_replicates_the_side_has_the_paired_t():
    values = np.random.default_rng(0).normal(size=(9, 1, 2, 1))
    _, side, rest = sides_by_individuals(list(values))
    paired = stats.ttest_rel(values[:, 0, 0, 0], values[:, 0, 1, 0])
    assert (side.f, side.p_value) == pytest.approx((paired.statistic**2, paired.pvalue))
    assert rest.f is None


@pytest.mark.parametrize("planted", range(3))
def test_shapes_show_only_the_planted_effect(planted):
    rng = np.random.default_rng(1)
    sizes = [(12, 1, 1, 30), (1, 1, 2, 30), (12, 1, 2, 30)]
    values = rng.normal(size=(12, 2, 2, 30)) + rng.normal(size=sizes[planted])
    uneven = [*values[:8], *values[8:, :1]]
    found = [row.p_value < 0.01 for row in sides_by_individuals(uneven)[:3]]
    assert found == [effect == planted for effect in range(3)]


def test_the_icc_is_shrout_and_fleiss_s():
    found = agreement(np.array(JUDGED, float))
    interval = found["icc"], found["icc_low"], found["icc_high"]
    assert interval == pytest.approx((0.290, 0.019, 0.761), abs=1e-3)
    assert found["bias"] == pytest.approx(-31 / 6)


def test_cases_per_arm_follow_the_formula():
    def having(mean, sd):
        return mean + sd * stats.zscore(
            np.random.default_rng(0).normal(size=40), ddof=1
        )

    patients, controls = having(-1.84, 1.33), having(-0.65, 0.82)
    size, low, high = per_arm(patients)
    assert size == 132 and 50 < low < size < high < 300
    assert per_arm(patients, controls)[0] == 314
    assert per_arm(having(0.1, 1))[2] is None
    found, truth = mean_with_interval(patients), stats.ttest_1samp(patients, 0)
    assert (found["low"], found["high"]) == pytest.approx(truth.confidence_interval())


def test_the_three_kinds_of_asymmetry_are_told_apart():
    rng, count = np.random.default_rng(2), 60
    truth = rng.normal(0, [0.02, 0.1, 0.02, 0.02], (count, 4))
    truth[:, 0] += 0.1
    truth[:, 2] += np.resize([0.3, -0.3], count)
    scans = truth[:, None] + rng.normal(0, 0.05, (count, 2, 4))
    scans[:20, :, 3] = np.nan
    found = side_maps(scans, count, np.ones(4))
    maps = found.values
    assert maps["directional"][:3] == pytest.approx(truth.mean(axis=0)[:3], abs=0.012)
    assert (maps["directional_p"] < 0.05).tolist() == [True, False, False, False]
    assert maps["fluctuating"][:3] == pytest.approx(truth.std(axis=0)[:3], abs=0.021)
    assert maps["kurtosis"][2] < -1.8 and np.isnan(maps["directional"][3])
    assert found.kurtosis_p < 0.01 and not found.includes_error
    assert np.corrcoef(found.signed_scores, truth[:, 2])[0, 1] > 0.98
    once = side_maps(scans[:, :1, :2], count, np.ones(2))
    assert once.includes_error and once.values["fluctuating"][0] > 0.045
    assert once.kurtosis_p > 0.05


def test_the_global_score_is_equation_1():
    areas = np.array([8.0, 1, 1])
    cases = [
        Magnitudes(np.array([0, x, y]), areas, y, 0.1, 0) for x, y in [(0, 1), (2, 3)]
    ]
    reference = Reference.of(lambda: cases, as_paper=False)
    assert reference.threshold_mm == pytest.approx(0.3 + np.sqrt(0.7 - 0.09))
    assert reference.score(cases[0], 0.75) == pytest.approx(0.75 * 1 / 2)
    assert reference.score(cases[1], 0.75) == pytest.approx(0.75 * 3 / 2 + 0.25 * 2)


def test_distances_are_equations_3_to_5():
    one = np.array([[0, 0, 0, 0.3, 1, 0], [4, 0, 0, 0.1, 1, 0]])
    other = np.array([[0, 3, 0, 0.2, 5, 0]])
    scales = {"center": 1.0, "magnitude": 2.0}
    found = distances([one, other], scales, ["center"], [0, 1])
    assert found == pytest.approx(np.array([[0, 3.25], [3.25, 0]]))
    assert distances([one, other], scales, ["magnitude"], [0])[0, 1] == 2
    paper = distances([one, other], scales, ["center"], [0], as_paper=True)
    assert paper[0, 1] == pytest.approx(((0.9 + 0.5) / 2 + 0.6) / 2)


def test_only_clusters_that_stand_out_are_compared():
    ids, places = np.array([1, 1, 2, 2, 2, 0]), np.arange(18.0).reshape(6, 3)
    areas, sizes = np.array([1, 1, 6, 6, 6, 0]), np.array([4, 2, 0, 0, 0, 9])
    found = patches_of(ids, places, areas, sizes, sizes / 4)
    assert found == pytest.approx(np.array([[1.5, 2.5, 3.5, 0.1, 3, 0.75]]))


def test_ratings_give_a_correlation_and_a_cut():
    scores, ratings = np.array([0.2, 0.5, 0.4, 1.3, 2]), np.array([1, 2, 2, 4, 5.0])
    found = against_ratings(scores, ratings, ratings > 3)
    assert found["spearman"] == pytest.approx(stats.spearmanr(scores, ratings)[0])
    assert (found["threshold"], found["accuracy"]) == pytest.approx((0.9, 1))
