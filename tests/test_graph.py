import pytest

import causal_core as cc
from causal_core.graph import Graph, grade


def make_graph(edges="", *, names="ABC", unknown="", decided=True):
    lags = {tuple(edge): (1,) for edge in edges.split()}
    unknown_pairs = frozenset(map(tuple, unknown.split()))
    return Graph(method="M", names=tuple(names), reason="", lags=lags, unknown=unknown_pairs, decided=decided)


@pytest.mark.parametrize(
    ("estimate", "outcome", "distance", "mistakes"),
    [
        (make_graph("AB BC"), "right", 0, ""),
        (make_graph("AB BC", names="CBA"), "right", 0, ""),
        (make_graph(decided=False), "undecided", 0, ""),
        (make_graph("AB", unknown="BC"), "undecided", 0, ""),
        (make_graph("AB"), "wrong", 1, "It misses B → C."),
        (make_graph("BA", unknown="BC"), "wrong", 1, "It reverses A → B."),
        (make_graph("AB BA AC"), "wrong", 3, "It invents A → C and B → A; it misses B → C."),
        (make_graph("AC", names="AC"), "right", 0, ""),
        (make_graph(names="AC"), "wrong", 1, "It misses A → C."),
    ],
)
def test_grade_against_chain(estimate, outcome, distance, mistakes):
    result = grade(estimate, make_graph("AB BC"))
    assert result.outcome == outcome
    assert result.distance == distance
    assert result.mistakes == mistakes


def test_grade_counts_path_through_latent_series_as_edge():
    assert grade(make_graph("AE", names="AE"), make_graph("AD DB BC CE", names="ABCDE")).outcome == "right"


def test_answers_frame_distinguishes_undecided_from_no_link():
    answers = make_graph("AB", unknown="BC").answers_frame().set_index(["cause", "effect"])["answer"]
    assert [answers[tuple(pair)] for pair in ("AB", "BA", "BC", "CB")] == [
        "drives",
        "no link",
        "undecided",
        "undecided",
    ]
    assert set(make_graph(decided=False).answers_frame()["answer"]) == {"undecided"}
    assert set(make_graph().answers_frame()["answer"]) == {"no link"}


def test_hamming_distance_counts_each_differing_pair_once():
    truth = {("A", "B"), ("B", "C")}
    assert cc.hamming_distance(truth, truth) == 0
    assert cc.hamming_distance({("B", "A"), ("B", "C")}, truth) == 1
    assert cc.hamming_distance({("A", "B"), ("B", "A"), ("A", "C")}, truth) == 3
