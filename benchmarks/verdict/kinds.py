"""Draws data sets with a known answer from the kinds in kinds.toml and record_kinds.toml."""

import hashlib
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import causal_core as cc
from causal_core.simulation.simulate import DivergenceError

Edges = set[tuple[str, str]]
_RANGE = re.compile(r"\{(±?)([\d.]+?)\.\.([\d.]+)\}")
_RECORDING = re.compile(r"(param observation_noise =|average|every|outages) ?([\d.]*); ")
# Measurement noise makes X a copy of the hidden Z, which the equations cannot tell from a hidden driver.
_STATED_TRUTH = {"noisily measured driver": {("X", "Y")}}


@dataclass(frozen=True)
class Kind:
    """A family of systems, as equations with ranges for their parameters."""

    name: str
    group: str
    text: str

    def draw_case(self, length: int, seed: int) -> tuple[pd.DataFrame, Edges]:
        """Return a table in random units and column order, and its true edges."""
        rng = np.random.default_rng([seed, length, int(_compute_digest(self.name)[:8], 16)])
        while True:
            text = _RANGE.sub(lambda match: _draw_number(match, rng), self.text)
            recording = {
                keyword.split()[0]: float(number or 1) for keyword, number in _RECORDING.findall(text)
            }
            block = int(recording.get("average", 1))
            lines = [f"param N = {length}", "warmup 200" if "*N" not in text and "/N" not in text else ""]
            system = cc.parse_system("\n".join([*lines, *_RECORDING.sub("", text).split("; ")]))
            try:
                frame = cc.simulate(
                    system,
                    L=length * block,
                    seed=int(rng.integers(2**31)),
                    observation_noise=recording.get("param", 0.0),
                )
            except DivergenceError:
                continue
            column_count = frame.shape[1]
            if block > 1:
                frame = frame.groupby(np.arange(len(frame)) // block).mean()
            if "every" in recording:
                frame["Y"] = frame["Y"].where(np.arange(length) % recording["every"] == 0)
            for column in range(column_count) if "outages" in recording else ():
                for start in rng.integers(length, size=length // 100):
                    frame.iloc[start : start + rng.integers(1, 30), column] = np.nan
            if (frame.nunique() > 1).all():
                frame = (frame + rng.normal(0, 10, column_count)) * 10 ** rng.uniform(-3, 3, column_count)
                truth = _STATED_TRUTH.get(self.name) or set(cc.true_graph(system).edges)
                return frame.iloc[:, rng.permutation(column_count)], truth


def load_kinds(file: str = "kinds.toml") -> list[Kind]:
    """Read the kinds in ``file``."""
    groups = tomllib.loads(Path(__file__).with_name(file).read_text(encoding="utf-8"))
    return [Kind(name, group, text) for group, texts in groups.items() for name, text in texts.items()]


def _compute_digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


def _draw_number(match: re.Match[str], rng: np.random.Generator) -> str:
    signed, low, high = match.groups()
    if "." not in low:
        return str(rng.integers(int(low), int(high) + 1))
    value = rng.uniform(float(low), float(high))
    return f"({value * rng.choice([-1, 1]):.5f})" if signed else f"{value:.5f}"
