import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import cKDTree

import causal_core as cc
from causal_core import parallel
from causal_core.methods.cross_mapping.convergence import draw_library_ranks
from causal_core.methods.cross_mapping.result import CORRELATIONS
from causal_core.methods.cross_mapping.wording import describe_skill
from tests.methods.cross_mapping import naive

SECTION_IV_PARAMETERS = {"r_x": 3.7, "r_y": 3.7, "beta_xy": 0.0, "beta_yx": 0.32, "x0": 0.2, "y0": 0.4}
SERIES_KINDS = ["chaos", "noise", "counts", "sparse", "periodic", "rounded", "gaps", "settling"]


def generate_pair(kind, row_count=160, seed=0):
    rng = np.random.default_rng(seed)
    noise, t = rng.normal(size=(2, row_count)), np.arange(row_count)
    if kind in ("chaos", "settling"):
        frame = cc.simulate("coupled_logistic", L=row_count, beta_xy=0, r_x=3.8 if kind == "chaos" else 3.2)
        return frame.to_numpy().T
    return {
        "noise": noise,
        "counts": rng.poisson(2, (2, row_count)).astype(float),
        "sparse": (rng.random((2, row_count)) < 0.08).astype(float),
        "periodic": np.array([np.sin(2 * np.pi * t / 12), t % 5 + noise[1]]),
        "rounded": np.round(noise.cumsum(axis=1), 1),
        "gaps": np.where(rng.random((2, row_count)) < 0.02, np.nan, noise),
    }[kind]


def get_correlations(result):
    return {name: getattr(result, name) for name in CORRELATIONS}


def test_cross_map_matches_section_iv_reference_values():
    frame = cc.simulate("coupled_logistic", L=1000, **SECTION_IV_PARAMETERS)
    pair = cc.cross_map(frame.X, frame.Y, E=2, standardize=False)
    assert (pair.y_from_x, pair.x_from_y, pair.delta) == pytest.approx((0.1107, 0.9739, -0.9363), abs=5e-5)
    assert (pair.delta_prime, pair.delta_double_prime) == pytest.approx((-9.39e-4, 1.07e-3), rel=5e-3)
    assert cc.cross_map(frame.X, frame.Y, squared=False).delta == pytest.approx(0.11 - 0.97, abs=0.005)


@pytest.mark.parametrize("kind", SERIES_KINDS)
@pytest.mark.parametrize(
    "options",
    [
        {"E": 1},
        {"E": 2, "standardize": False},
        {"E": 3, "tau": 2, "lag": -7},
        {"E": 2, "lag": 3, "exclusion": 9},
        {"E": 8, "exclusion": 1},
    ],
    ids=str,
)
def test_cross_map_matches_naive_implementation(kind, options):
    x, y = generate_pair(kind)
    # States that settle on a cycle lie 10⁻¹² apart, so the last bit of the scaling shows in both versions.
    expected = pytest.approx(naive.compute_skills(x, y, **options), abs=1e-8 if kind == "settling" else 1e-9)
    assert get_correlations(cc.cross_map(x, y, **options)) == expected


def test_long_series_matches_scipy_kd_tree_for_any_thread_count(monkeypatch):
    x, y = generate_pair("noise", row_count=9000)
    y = y + x
    points = np.column_stack([y[2:], y[1:-1], y[:-2]])
    distances, indices = (output[:, 1:] for output in cKDTree(points).query(points, 5))
    weights = np.exp(-distances / distances[:, :1])
    expected = np.corrcoef(x[2:], (weights * x[2:][indices]).sum(axis=1) / weights.sum(axis=1))[0, 1]
    threaded = get_correlations(cc.cross_map(x, y, E=3))
    assert threaded["x_from_y"] == pytest.approx(expected, abs=1e-9)
    monkeypatch.setattr(parallel, "CPU_COUNT", 1)
    assert get_correlations(cc.cross_map(x, y, E=3)) == threaded


@pytest.mark.parametrize("kind", SERIES_KINDS[:-1])
@pytest.mark.parametrize(("factor", "offset"), [(1.8, 32), (-0.001, 273.15), (1e200, 0), (1e-200, 0)])
def test_skills_are_invariant_to_affine_transforms(kind, factor, offset):
    x, y = generate_pair(kind, row_count=400)
    assert get_correlations(cc.cross_map(factor * x + offset, y * 3.7, E=3)) == pytest.approx(
        get_correlations(cc.cross_map(x, y, E=3)), abs=1e-7
    )


@pytest.mark.parametrize("factor", [1e307, 1e-307])
@pytest.mark.parametrize("standardize", [True, False])
def test_skills_are_invariant_to_extreme_common_scale(factor, standardize):
    x, y = generate_pair("counts") * [[1], [0.1]]
    expected = get_correlations(cc.cross_map(x, y, standardize=standardize))
    assert get_correlations(cc.cross_map(factor * x, factor * y, standardize=standardize)) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("standardize", [True, False])
def test_skills_are_finite_when_sum_overflows(standardize):
    x, y = generate_pair("noise")
    x[[10, 50]] = 1.7e308
    assert np.isfinite(list(get_correlations(cc.cross_map(x, y, standardize=standardize)).values())).all()


def test_swapping_series_swaps_direction():
    x, y = generate_pair("counts")
    forward, backward = cc.cross_map(x, y), cc.cross_map(y, x)
    assert (forward.x_from_y, forward.delta_prime) == (backward.y_from_x, -backward.delta_prime)


def test_tie_breaking_gives_autocorrelated_target_no_skill():
    walks = np.random.default_rng(0).normal(size=(20, 1000)).cumsum(axis=1)
    assert max(abs(cc.cross_map(walk, np.arange(1000) % 2).x_from_y) for walk in walks) < 0.1


def test_estimates_and_delay_vectors_match_skill_and_input():
    x, y = generate_pair("gaps")
    pair = cc.cross_map(100 + x, y, lag=2)
    table = pair.estimates()
    assert table.x.corr(table.x_from_y) == pytest.approx(pair.x_from_y)
    assert table.x.to_numpy() == pytest.approx(100 + x[table.index])
    vectors = pair.delay_vectors(1)
    assert vectors[1].to_numpy() == pytest.approx(y[vectors.index - 1])


def test_result_survives_input_mutation_and_pickling():
    x, y = generate_pair("noise")
    expected, result = cc.cross_map(x, y).delta_prime, cc.cross_map(x, y)
    x[:] = 0
    assert pickle.loads(pickle.dumps(result)).delta_prime == expected


@pytest.mark.parametrize("kind", ["chaos", "counts", "gaps"])
@pytest.mark.parametrize("exclusion", [0, 25])
@pytest.mark.parametrize("force_chunking", [False, True])
def test_random_libraries_match_naive_implementation(kind, exclusion, force_chunking, monkeypatch):
    if force_chunking:
        monkeypatch.setattr("causal_core.methods.cross_mapping.manifold._CHUNK_SIZE", 48)
        monkeypatch.setattr("causal_core.methods.cross_mapping.convergence.LONG_SERIES_ROWS", 100)
    x, y = generate_pair(kind)
    sizes = [5, 40, 160]
    curve = cc.convergence(x, y, sizes=sizes, samples=2, seed=3, exclusion=exclusion)
    times = cc.cross_map(x, y).pair.times
    for row, size in enumerate(sizes):
        library = times[draw_library_ranks(len(times), 3, 1) < size]
        actual = {name: values[row, 1] for name, values in get_correlations(curve).items()}
        assert actual == pytest.approx(
            naive.compute_skills(x, y, exclusion=exclusion, library_times=library), abs=1e-9
        )


def test_first_libraries_equal_cross_map_of_prefixes():
    x, y = generate_pair("gaps")
    curve = cc.convergence(x, y, libraries="first")
    assert curve.delta_prime[:, 0].tolist() == [cc.cross_map(x[:L], y[:L]).delta_prime for L in curve.sizes]


def test_skill_increases_with_library_size_in_causal_direction():
    frame = cc.simulate("coupled_logistic", beta_xy=0.0, beta_yx=0.1, r_y=3.8, r_x=3.9)
    curve = cc.convergence(frame.X, frame.Y, samples=10)
    assert (np.diff(curve.x_from_y.mean(axis=1)) > 0).all()


def test_untested_results_are_worded_without_causal_claim():
    frame = cc.simulate("coupled_logistic", L=1000, **SECTION_IV_PARAMETERS)
    pair, curve = cc.cross_map(frame.X, frame.Y), cc.convergence(frame.X, frame.Y, samples=2)
    assert "Does X drive Y? ρ = 0.974" in str(pair)
    question, skill = describe_skill(pair, curve, forward=True)
    assert question == "Does X drive Y?"
    assert f"recovers X with ρ = {pair.x_from_y:.2f}" in skill
    assert "drives" not in f"{pair} {curve} {skill}"
    assert "untested" in str(pair)


def test_matrix_matches_pairwise_cross_map_with_gaps():
    frame = pd.DataFrame(
        np.vstack([generate_pair(kind, seed=seed) for seed in (0, 1) for kind in SERIES_KINDS[1:]]).T
    ).add_prefix("s")
    frame = frame.assign(**{f"t{index}": generate_pair("noise", seed=9 + index)[0] for index in range(8)})
    skill = cc.cross_map_matrix(frame, E=3, lag=-1)
    for cause in frame:
        for effect in ("s0", "s2", "s10", "t7"):
            expected = cc.cross_map(frame[cause].to_numpy(), frame[effect].to_numpy(), E=3, lag=-1).x_from_y
            assert skill.loc[cause, effect] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.ones(50), {}, "constant"),
        (["a"] * 50, {}, "text"),
        (np.arange(49.0), {}, "49 values"),
        (np.r_[np.inf, np.arange(49)], {}, "infinite"),
        (np.arange(50.0), {"E": 10, "tau": 6}, "at least 67"),
        (np.arange(50.0), {"exclusion": 30}, "exclusion = 30"),
        (np.where(np.arange(50) % 2, np.nan, np.arange(50)), {}, "Too many gaps"),
        (np.arange(50.0), {"E": 0}, "E is 0"),
        (np.arange(50.0), {"tau": 1.5}, "whole number"),
    ],
)
def test_invalid_input_error_names_cause(x, options, message):
    with pytest.raises(cc.InputError, match=message):
        cc.cross_map(x, np.sin(np.arange(50)), **options)


@pytest.mark.parametrize(
    "options", [{"sizes": [2]}, {"sizes": [999]}, {"sizes": []}, {"samples": 0}, {"libraries": ""}]
)
def test_invalid_library_options_are_rejected(options):
    with pytest.raises(cc.InputError, match="Give"):
        cc.convergence(*generate_pair("noise"), **options)


def test_tested_cross_map_rejects_reverse_edge_of_predictable_driver():
    system = cc.parse_system("X[t] = 1.6*X[t-1] - 0.7*X[t-2] + normal()\nY[t] = X[t-4] + 0.3*normal()")
    x, y = cc.simulate(system).to_numpy().T
    assert cc.cross_map(x, y).y_from_x > 0.5
    assert ("Y", "X") not in cc.tested_cross_map(x, y, count=39).edges


def test_summary_of_selected_statistics_matches_full_summary():
    frame = cc.simulate("coupled_logistic", L=200)
    curve = cc.convergence(frame.X, frame.Y, sizes=[50, 100], samples=3)
    assert curve.summary(["delta"]).equals(curve.summary()[["delta", "delta_low", "delta_high"]])
