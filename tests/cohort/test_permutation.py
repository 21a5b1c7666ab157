import numpy as np
import pytest
from scipy import ndimage, stats

from morphoflux import Grid, Image, InputError, Surface
from morphoflux.cohort.design import columns_used, design_of, terms_of
from morphoflux.cohort.permutation import (
    Model,
    Relabellings,
    deviations,
    permutation_test,
)
from morphoflux.cohort.places import Places
from morphoflux.runtime import Run

SHAPE = (8, 8, 8)
CUBE = Places.in_volume(Image(np.ones(SHAPE, bool), Grid(SHAPE, np.eye(4))))
SPOT = np.linalg.norm(CUBE.points - [2, 5, 3], axis=1) < 2


def noise(rng, cases):
    white = rng.normal(size=(cases, *SHAPE))
    smooth = ndimage.gaussian_filter(white, (0, 1, 1, 1), mode="wrap")
    return (smooth / smooth.std()).reshape(cases, -1)


def cohort(rng, controls=12, mutants=8):
    is_mutant = np.arange(controls + mutants) >= controls
    age = rng.normal(size=len(is_mutant)) + is_mutant
    return {"group": np.where(is_mutant, "ko", "wt").tolist(), "age": age.tolist()}


def designed(columns, model="group + age", test="group", blocks=None):
    return design_of(columns, len(columns["group"]), model, test, blocks)


def outcome(design, values, run, count=199, seed=0):
    return permutation_test(design, np.float32(values), CUBE, count, seed, run)


def test_enhancement_is_the_exact_integral():
    from tfce import tfce

    heights = noise(np.random.default_rng(0), 1)[0]
    theirs = tfce(heights.reshape(SHAPE), connectivity=6).ravel()
    assert CUBE.enhanced(heights) == pytest.approx(np.abs(theirs), rel=1e-4, abs=1e-6)


def test_a_surface_cluster_counts_by_its_area():
    corners = np.array([[0, 0, 0], [3, 0, 0], [0, 2, 0], [3, 2, 0.0]])
    plate = Surface(corners, np.array([[0, 1, 2], [1, 3, 2]]))
    found = Places.on_surface(plate, np.ones(4, bool)).enhanced(np.array([2, 1, 1, -3]))
    # The corners have the areas 1, 2, 2 and 1.
    assert found == pytest.approx([5 / 3 + (8 - 1) / 3, 5 / 3, 5 / 3, 27 / 3])


def test_the_model_agrees_with_nilearn(run):
    from nilearn.mass_univariate import permuted_ols

    rng = np.random.default_rng(1)
    columns, values = cohort(rng), noise(rng, 20)
    is_ko, age = np.array(columns["group"]) == "ko", np.array(columns["age"])
    values += 2.2 * np.outer(is_ko, SPOT) + age[:, None]
    theirs = permuted_ols(
        is_ko[:, None] * 1.0, values, age[:, None], n_perm=3000, random_state=0
    )
    design = designed(columns)
    model, drawn = Model(design, np.float32(values)), Relabellings.of(design, 3000, 0)
    ours = drawn.p_values(model.maxima(drawn, np.abs, run), np.abs(model.statistic()))
    assert model.statistic() == pytest.approx(theirs["t"][0], abs=1e-3)
    assert ours == pytest.approx(10 ** -theirs["logp_max_t"][0], abs=0.04)
    assert 0 < np.sum(ours < 0.05) <= SPOT.sum()
    slopes = np.linalg.lstsq(np.column_stack([is_ko, age, np.ones(20)]), values)[0]
    assert model.effect == pytest.approx(slopes[0], abs=1e-4)
    assert design.contrast == "ko minus wt"


def test_three_groups_are_tested_by_f_and_one_by_t():
    values = noise(np.random.default_rng(2), 12)
    for model in "group", "C(dose)":
        columns = {"group": list("abc") * 4, "dose": [0, 5, 50] * 4}
        found = Model(designed(columns, model, model), np.float32(values)).statistic()
        expected = stats.f_oneway(*(values[n::3] for n in range(3))).statistic
        assert found**2 == pytest.approx(expected, rel=1e-3, abs=1e-4)
    found = Model(designed(columns, "1", "1"), np.float32(values)).statistic()
    assert found == pytest.approx(stats.ttest_1samp(values, 0).statistic, abs=1e-3)


@pytest.mark.parametrize("test", ["group", "1"])
def test_null_studies_seldom_have_a_cluster(test, run):
    rng, positive = np.random.default_rng(3), 0
    for seed in range(200):
        columns = cohort(rng)
        age = np.array(columns["age"])
        values = noise(rng, 20) + (age - age.mean())[:, None]
        design = designed(columns, test=test)
        positive += bool(outcome(design, values, run, 39, seed).clusters)
    assert 4 <= positive <= 18


def test_a_planted_effect_is_found_alike_on_any_threads():
    rng = np.random.default_rng(4)
    columns = cohort(rng)
    values = noise(rng, 20) - 4 * np.outer(np.arange(20) >= 12, SPOT)
    values[3, ::2] = np.nan
    found = []
    for threads in 1, 3:
        with Run(threads) as run:
            found.append(outcome(designed(columns), values, run))
    assert np.array_equal(found[0].p_values, found[1].p_values)
    (cluster,) = found[0].clusters
    assert cluster.center_mm == [2, 5, 3]
    assert cluster.effect == pytest.approx(-4, abs=1)


def test_a_random_side_shows_in_the_spread_alone(run):
    rng = np.random.default_rng(5)
    design = designed(cohort(rng, 12, 12), "group")
    sides = np.concatenate([np.zeros(12), np.tile([5, -5], 6)])
    values = np.float32(noise(rng, 24) + np.outer(sides, SPOT))
    assert not outcome(design, values.copy(), run).clusters
    (cluster,) = outcome(design, deviations(design, values), run).clusters
    assert cluster.center_mm == [2, 5, 3] and cluster.effect > 3


def test_littermates_count_as_one(run):
    rng = np.random.default_rng(6)
    litters = np.repeat(np.arange(8), 4)
    columns = {"group": (litters % 2).tolist(), "litter": litters.tolist()}
    positive = {None: 0, "litter": 0}
    for _ in range(10):
        values = noise(rng, 8)[litters] + 0.2 * noise(rng, 32)
        for blocks in positive:
            design = designed(columns, "group", blocks=blocks)
            positive[blocks] += bool(outcome(design, values, run, 99).clusters)
    assert positive[None] >= 9 and positive["litter"] <= 2


def test_pairs_within_blocks_give_the_paired_t():
    values, pairs = noise(np.random.default_rng(7), 12), [n // 2 for n in range(12)]
    design = designed({"group": ["a", "b"] * 6, "pair": pairs}, "group", blocks="pair")
    expected = stats.ttest_rel(values[1::2], values[::2]).statistic
    found = Model(design, np.float32(values)).statistic()
    assert found == pytest.approx(expected, rel=1e-3, abs=1e-3)
    drawn = Relabellings.of(design, 2000, 0)
    assert (drawn.orders // 2 == pairs).all() and len(drawn.counts) == 2**6


def test_models_are_read_as_in_r():
    assert terms_of("y ~ Group*sex + body mass") == [
        ("group",),
        ("sex",),
        ("group", "sex"),
        ("body mass",),
    ]


@pytest.mark.parametrize(
    ("model", "test", "words"),
    [
        ("group", "age", "not one term"),
        ("group + twin", "group", "cannot be told"),
        ("site", "site", "cannot be told"),
        ("group + C(age)", "group", "cannot be told"),
        ("group * age", "group", "too few"),
        ("grup", "grup", "no column 'grup'"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_refused(model, test, words):
    columns = cohort(np.random.default_rng(0), 3, 2)
    columns |= {"twin": columns["group"], "site": ["x"] * 5}
    with pytest.raises(InputError, match=words):
        columns_used(model, None, list(columns))
        designed(columns, model, test)
