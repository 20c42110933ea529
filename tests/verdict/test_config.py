"""The thresholds, and their documentation."""

import re
from dataclasses import asdict
from pathlib import Path

import causal_core as cc
from tests.verdict.systems import CHAIN, simulate_text


def test_docs_list_every_threshold_with_its_default():
    page = (Path(__file__).parents[2] / "docs" / "verdict.md").read_text("utf-8")
    section = page.split("## Thresholds")[1].split("\n## ")[0]
    documented = {name: float(value) for name, value in re.findall(r"`(\w+)` ([\d.e-]+)", section)}
    assert documented == asdict(cc.VerdictConfig())


def test_changed_config_is_applied_and_not_reused():
    frame = simulate_text(CHAIN)
    verdict = cc.check(frame)
    assert verdict.finding("X", "Z").outcome == "indirect"
    assert ("X", "Z") in cc.check(frame, config=cc.VerdictConfig(max_parents=0), reuse=verdict).edges
