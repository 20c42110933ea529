"""The reproduction against the papers' printed numbers and independent calculations."""

import re
from dataclasses import replace
from functools import cache
from html import unescape
from itertools import islice

import numpy as np
import plotly.graph_objects as go
import pytest

import causal_core as cc
from causal_core import parallel
from causal_core.reporting.paper_panels import render_panel
from causal_core.reporting.papers_report import render_comparison_table
from causal_core.studies.papers import ENTRIES, real_data
from causal_core.studies.papers.arms import ARMS
from causal_core.studies.papers.entry import build_job_grid, collect_job_results
from causal_core.studies.papers.grading import MATCH_DESCRIPTIONS
from causal_core.studies.papers.scoring import NOT_TRIED, build_experiment
from causal_core.studies.papers.symbols import find_symbols
from causal_core.studies.timino_experiments import (
    VARIANTS,
    Variant,
    compute_hamming_distances,
    summarize_distances,
)

pytestmark = pytest.mark.slow
# The number of chunks to compute in each grid of a slow entry, or None for all. The first chunks span
# the whole grid at a coarse resolution.
CHUNK_LIMITS = {"ccm-1": [20], "ccm-2": [None, None, 1, 1], "ccm-3": [20], "ccm-8": [20]}
CHUNK_LIMITS |= {f"timino-{number}": [1] for number in (3, 4, 6)}
MATCH_LETTERS = {"agrees": "A", "close": "C", "differs": "D", "not graded": "–"}
# The match of each comparison in the complete reproduction.
EXPECTED_MATCHES = {
    "ccm-1": "DA–",
    "ccm-2": "ADA––",
    "ccm-3": "AAAA",
    "ccm-4": "AAA",
    "ccm-5": "AAA–",
    "ccm-6": "AADDAD",
    "ccm-7": "CDA",
    "ccm-8": "D",
    "ccm-9": "A–",
    "ccm-10": "CDAD–",
    "timino-8": "AADADAA",
    "timino-9": "DAAAAAA",
}
# By experiment. On 100 datasets, all other arms agree with the paper, or are close in some comparisons.
KNOWN_MISMATCHES = {
    1: {"TiMINo-linear; a = 0.95", "TiMINo-linear; a = 0, Gaussian noise"},
    3: {"TiMINo-GAM", "TiMINo-GP", "Granger"},
    4: {"TiMINo-GP; L = 100"},
    6: {
        "Granger; effect late",
        "Granger; five series, effect late",
        "TiMINo-GAM, shifted; five series, effect late; order 6",
    },
}


@pytest.fixture(autouse=True)
def single_cpu(monkeypatch):
    """Starting worker processes would take longer than these runs."""
    monkeypatch.setattr(parallel, "CPU_COUNT", 1)


def simulate_pair(names):
    """Simulate two series, of which the first drives the second."""
    system = cc.parse_system(
        "A[t] = 0.5*A[t-1] + uniform(-1, 1)\n"
        "B[t] = 0.5*B[t-1] + A[t-1] + uniform(-1, 1)\n"
        "C[t] = 0.5*C[t-1] + B[t-1] + uniform(-1, 1)"
    )
    return cc.simulate(system, L=200)[["A", "B"]].set_axis(names, axis=1)


@cache
def compute_result(key):
    entry = ENTRIES[key]
    data = simulate_pair(["first", "second"]) if entry.upload else None
    replication = entry.create_replication(runs=3 if key == "timino-2" else 1, data=data)
    if key not in CHUNK_LIMITS:
        return replication.compute_result()
    for grid, chunk_limit in zip(replication.grids, CHUNK_LIMITS[key], strict=False):
        list(islice(grid.compute_chunks(), chunk_limit))
    return replication.build_result()


def grade_arm(number, arm, run_count):
    """Return the match of each of the arm's claims."""
    arms = [replace(arm, is_slow=False)]
    replication = build_experiment(number, arms, lambda table: [], run_count, with_additions=False)
    return [comparison.match for comparison in replication.compute_result().comparisons]


def find_comparison(key, subject_prefix):
    comparisons = compute_result(key).comparisons
    return next(comparison for comparison in comparisons if comparison.subject.startswith(subject_prefix))


def test_every_figure_and_experiment_has_entry():
    assert list(ENTRIES) == [f"ccm-{n}" for n in range(1, 11)] + [f"timino-{n}" for n in range(1, 12)]


@pytest.mark.parametrize("key", ENTRIES)
def test_entry_has_valid_figures(key):
    panels = [panel for row in compute_result(key).panel_rows for panel in row]
    assert panels
    for panel in panels:
        assert go.Figure(render_panel(panel).figure.to_dict()).data  # the constructor validates the figure


@pytest.mark.parametrize("key", ENTRIES)
def test_entry_has_comparisons_without_nan(key):
    table = compute_result(key).comparison()
    assert not table.empty
    assert [text for text in table.to_numpy().ravel() if re.search(r"\bnan\b", text)] == []


@pytest.mark.parametrize("key", EXPECTED_MATCHES)
def test_matches_equal_recorded_matches(key):
    letters = "".join(MATCH_LETTERS[comparison.match] for comparison in compute_result(key).comparisons)
    assert letters == EXPECTED_MATCHES[key]


def select_run_count(number, arm):
    if arm.is_slow:
        return 2
    if arm.method == "Granger":
        return 40
    return 8 if number == 6 else 16


@pytest.mark.parametrize(
    ("number", "arm"),
    [
        pytest.param(number, arm, id=f"{number}: {arm.name}")
        for number, arms in ARMS.items()
        for arm in arms
        if arm.claims not in ((), (NOT_TRIED,)) and arm.name not in KNOWN_MISMATCHES.get(number, ())
    ],
)
def test_arm_does_not_differ_from_paper(number, arm):
    matches = grade_arm(number, arm, select_run_count(number, arm))
    assert matches
    assert "differs" not in matches  # with so few runs, a rate that agrees may be graded as close


def test_misconfigured_method_is_graded_as_different(monkeypatch):
    monkeypatch.setitem(VARIANTS, "TiMINo-linear", Variant("timino", {"alpha": 0}))
    assert grade_arm(2, ARMS[2][0], 4) == ["differs"]


@pytest.mark.parametrize("key", list({entry.code: key for key, entry in ENTRIES.items()}.values()))
def test_entry_code_runs(key, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = ENTRIES[key].code
    for file_name in re.findall(r'"(\w+\.csv)"', code):
        simulate_pair(["first", "second"]).to_csv(file_name, index=False)
    # Reduce each range and each max_lag to 2, for speed.
    exec(re.sub(r"(?<=range\()[^)]+|(?<=max_lag=)\d+", "2", code), {})
    assert capsys.readouterr().out.strip()


def test_figure_5_has_published_correlations():
    correlations = compute_result("ccm-5").numbers.corr()
    assert correlations.loc["X", "X, estimated from Y"] == pytest.approx(0.9739, abs=1e-4)
    assert correlations.loc["Y", "Y, estimated from X"] == pytest.approx(0.1107, abs=1e-4)
    assert find_comparison("ccm-5", "Δ, from ρ").match == "agrees"


def test_figure_6_estimates_give_delta_prime_that_differs_from_paper():
    squared = compute_result("ccm-6").numbers.corr() ** 2
    delta_prime = squared.loc["Y", "Y, from itself and X"] - squared.loc["X", "X, from itself and Y"]
    assert delta_prime == pytest.approx(-9.39e-4, rel=0.01)
    assert find_comparison("ccm-6", "Δ′").match == "differs"


def test_circuit_delta_changes_sign():
    assert set(np.sign(compute_result("ccm-4").numbers.loc["at E = 2", "delta"])) == {-1, 1}


def test_circuit_delta_prime_is_always_negative():
    assert (compute_result("ccm-9").numbers.loc["in volts and amperes", "delta_prime"] < 0).all()
    assert find_comparison("ccm-9", "The sign").match == "agrees"


def test_figure_1_sign_follows_clearly_stronger_coupling():
    cells = compute_result("ccm-1").numbers.drop_duplicates("delta_1600").dropna()
    cells = cells[(cells.beta_xy - cells.beta_yx).abs() > 0.2]
    assert len(cells) > 20
    assert (np.sign(cells.delta_1600) == np.sign(cells.beta_xy - cells.beta_yx)).mean() > 0.9


def test_altitude_has_published_signs():
    final_cell = compute_result("ccm-10").numbers.iloc[-1]
    assert final_cell["L"] == 349
    assert round(final_cell.delta, 3) == 0.012
    assert round(final_cell.delta_prime, 3) == -0.196


def test_experiment_scores_both_timino_versions():
    rows = compute_result("timino-2").numbers.loc["TiMINo-linear"].set_index("published")
    assert list(rows.index) == [True, False]
    for published, row in rows.iterrows():
        distances = compute_hamming_distances(2, "TiMINo-linear", range(3), published=published)
        expected = summarize_distances(distances)
        assert row.runs == 3
        assert row.correct == expected.correct
        assert row.wrong == expected.wrong


def test_comparison_quotes_published_rates():
    assert find_comparison("timino-2", "TiMINo-linear").published == "83% correct, 7% wrong, 10% undecided"


def test_comparison_has_both_timino_versions():
    comparison = find_comparison("timino-9", "TiMINo-GAM")
    assert comparison.replicated == "undecided"
    assert comparison.with_additions == "rings drives diameter"


def test_cross_mapping_comparison_has_no_additions_column():
    assert "With our additions" not in compute_result("ccm-5").comparison()


def test_negative_delay_is_not_graded():
    grades = {
        (comparison.published, comparison.match)
        for comparison in compute_result("timino-6").comparisons
        if "early" in comparison.subject
    }
    assert grades == {("not tried", "not graded")}


def test_partial_result_counts_only_completed_runs():
    replication = ENTRIES["timino-5"].create_replication(runs=9)
    next(replication.grids[0].compute_chunks())
    assert set(replication.build_result().numbers["runs"]) == {1}


def test_job_results_exclude_pending_jobs():
    grid = build_job_grid(9, lambda index: index**2)
    assert collect_job_results(grid) == []
    list(islice(grid.compute_chunks(), 3))
    assert collect_job_results(grid) == [0, 16, 64]


def test_comparison_table_defines_every_match():
    html = unescape(render_comparison_table(compute_result("ccm-5")))
    for description in MATCH_DESCRIPTIONS.values():
        assert description in html


@pytest.mark.parametrize("key", ["timino-7", "timino-10", "timino-11"])
def test_upload_of_other_data_is_not_graded(key):
    result = compute_result(key)
    assert {comparison.match for comparison in result.comparisons} == {"not graded"}
    assert "nothing is graded" in result.headline
    for comparison in result.comparisons:
        assert not re.search("first|second", comparison.published)  # the upload's column names


def compute_fingerprint(frame):
    correlation = frame.co2.corr(frame.gas.shift())
    return real_data.Fingerprint(len(frame), tuple(frame.mean()), tuple(frame.std()), 1, correlation)


def test_fingerprint_matches_only_copies():
    frame = simulate_pair(["gas", "co2"])
    fingerprint = compute_fingerprint(frame)
    assert fingerprint.matches(frame.round(2))
    for modified in (frame[["co2", "gas"]], frame[::-1], frame[1:], frame.assign(co2=frame.co2 + 1)):
        assert not fingerprint.matches(modified)


def test_upload_with_published_fingerprint_is_graded(monkeypatch):
    frame = simulate_pair(["gas", "co2"])
    monkeypatch.setattr(real_data, "SERIES_J", compute_fingerprint(frame))
    replication = ENTRIES["timino-7"].create_replication(data=frame)
    replication.grids[0].compute_all()
    matches = replication.build_result().comparison().set_index("What")["Match"]
    assert matches["TiMINo-linear"] == "agrees"


def test_precedence_puts_driver_first():
    fractions = compute_result("timino-11").numbers
    assert fractions.loc["first", "second"] > 0.9
    assert fractions.loc["first", "second"] + fractions.loc["second", "first"] == pytest.approx(1)


def test_missing_data_error_names_source():
    with pytest.raises(cc.InputError, match="openmv"):
        ENTRIES["timino-7"].run()


def test_symbols_are_distinguished_by_primes():
    symbols = find_symbols("Δ″ = 1")
    assert "Δ″" in symbols
    assert "Δ" not in symbols


def test_letters_inside_words_are_not_symbols():
    assert find_symbols("Every Line") == {}
