"""The verdict on a table."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from causal_core.effects.link import Link
from causal_core.effects.model import EffectModel
from causal_core.effects.total import TotalEffect
from causal_core.formatting import quote_values
from causal_core.graph import Graph
from causal_core.io.options import validate_choice
from causal_core.parallel import ProgressCallback, run_parallel
from causal_core.stats.sandwich import Estimate
from causal_core.validation import InputError, validate_float, validate_integer
from causal_core.verdict import wording
from causal_core.verdict.constraints import EdgeConstraints
from causal_core.verdict.diagnosis import Diagnosis
from causal_core.verdict.finding import Finding
from causal_core.verdict.link_table import build_link_table
from causal_core.verdict.methods_paragraph import write_methods_paragraph
from causal_core.verdict.network import Network
from causal_core.verdict.study import Study
from causal_core.verdict.summary import Headline, summarise_findings

_MAX_LEADING_FINDINGS = 10


@dataclass(frozen=True, kw_only=True, repr=False)
class Verdict(Graph):
    """A :class:`Graph` of the links that the verdict claims.

    Pairs that are linked without a direction, or unsuitable, are in ``unknown``.

    Attributes
    ----------
    findings : tuple of Finding
        One for each pair: the arrows first, and the largest of each outcome first.
    diagnoses : tuple of Diagnosis
        One for each series.
    notes : tuple of str
        Which rows were left out.
    when, max_lag, alpha, seed
        The options of :func:`causal_core.check`.

    Examples
    --------
    >>> import causal_core as cc
    >>> verdict = cc.check(cc.simulate("timino_3", L=500))
    >>> sorted(verdict.edges), verdict.finding("X", "Z").outcome
    ([('X', 'Y'), ('Y', 'Z')], 'indirect')
    """

    findings: tuple[Finding, ...]
    diagnoses: tuple[Diagnosis, ...]
    notes: tuple[str, ...]
    max_lag: int | None
    alpha: float
    seed: int
    network: Network = field(compare=False)
    _frame: pd.DataFrame = field(compare=False)
    when: NDArray[np.bool_] | None = field(compare=False)

    @property
    def frame(self) -> pd.DataFrame:
        """The series that were checked, in the order of the input's rows. Changing it changes no result."""
        return self._frame.copy(deep=False)

    @property
    def effect_model(self) -> EffectModel:
        """The graph and the transfer functions, which all findings share."""
        return cast(EffectModel, self.findings[0].effect_model)

    @property
    def study(self) -> Study:
        """The sample, and each series' model."""
        return self.network.study

    @property
    def constraints(self) -> EdgeConstraints:
        """The options ``target``, ``external`` and ``forbid``."""
        return self.network.constraints

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments with which :func:`causal_core.check` gives this verdict on ``frame``."""
        options = {name: getattr(self, name) for name in ("when", "max_lag", "alpha", "seed")}
        return (
            asdict(self.constraints)
            | asdict(self.study.sample.adjustment)
            | options
            | {"config": self.study.config}
        )

    def finding(self, x: str, y: str) -> Finding:
        """Return the finding on two series, in either order."""
        for finding in self.findings:
            if {str(x), str(y)} == set(finding.names):
                return finding
        target = self.constraints.target
        remedy = f"Name '{target}' and one" if target else "Name two"
        raise InputError(
            f"There is no pair of '{x}' and '{y}'. {remedy} of {quote_values(self.names, max_count=12)}."
        )

    @cached_property
    def links(self) -> pd.DataFrame:
        """A row of numbers for each ordered pair: the arrows first, and then by p-value.

        ``total`` is the lasting change in the effect if the cause stays one unit higher, and is mostly
        complete at ``settling_lag``. It is given for arrows, and for a lone pair whose direction is unclear.
        ``size`` is the impulse response at ``lag``, and ``low`` and ``high`` bound its 95% interval.
        ``share`` is the partial R² at ``horizon``. ``p`` allows for the lags, forms and horizons tried, and
        ``q`` for the number of pairs too (Benjamini and Hochberg). ``score`` ranks the pairs, the likeliest
        direct arrow highest. For a pair that could not be tested it is 0, and the other numbers are NaN.
        """
        return build_link_table(self.findings, self.effect_model)

    def response(
        self,
        cause: str,
        effect: str,
        *,
        kind: Literal["impulse", "step"] = "impulse",
        steps: int | None = None,
        level: float | None = None,
    ) -> pd.DataFrame:
        r"""Return the change in the effect, in its units, after the cause is one unit higher.

        Parameters
        ----------
        cause, effect : str
        kind : {"impulse", "step"}
            Whether the cause is unexpectedly higher once, or stays higher. A step that is held fixed is NaN
            in an impulse response.
        steps : int, optional
        level : float, optional
            For the step response of a curved link, the value of the cause at which it is taken.

        Returns
        -------
        DataFrame
            ``size``, ``low`` and ``high`` for each number of steps later, from 0 to ``steps``: by default
            well past the largest response.

        Examples
        --------
        >>> import causal_core as cc
        >>> system = cc.parse_system("X[t] = normal()\nY[t] = 0.5*Y[t-1] - 2*X[t-1] + 0.1*normal()")
        >>> cc.check(cc.simulate(system, L=5000)).response("X", "Y")["size"][1:4].round(1).tolist()
        [-2.0, -1.0, -0.5]
        """
        validate_choice("kind", kind, ("impulse", "step"))
        steps = None if steps is None else validate_integer("steps", steps, 0, 1000)
        if kind == "step":
            level = None if level is None else validate_float("level", level)
            return self.total(cause, effect).get_response(level).to_frame(steps)
        if level is not None:
            raise InputError('level applies to the step response. Give kind="step" too.')
        finding, direction = self._find_direction(cause, effect)
        if steps is None:
            peak_lags = [link.peak[0] for link in finding.links if link.peak]
            steps = max(16, 3 * max([finding.select_test(direction).lag, *peak_lags]) // 2 + 8)
        index = pd.RangeIndex(steps + 1, name="steps later")
        table = pd.DataFrame(
            finding.estimate_responses(direction, range(len(index))), index, list(Estimate._fields)
        )
        if finding.holds_effect_fixed(direction):
            table.iloc[0] = np.nan
        return table

    def total(self, cause: str, effect: str) -> TotalEffect:
        """Return the response to a lasting rise of the cause, whether or not its arrow is claimed."""
        self._find_direction(cause, effect)
        return self.effect_model.require_total(str(cause), str(effect))

    def link(self, cause: str, effect: str) -> Link:
        """Return one direction's size, its curve over the data and its size through time."""
        finding, direction = self._find_direction(cause, effect)
        return finding.estimate_link(direction)

    def estimate_links(self, progress: ProgressCallback | None = None) -> None:
        """Estimate every arrow's sizes now, in parallel. They are otherwise estimated on first use."""
        claimed = [finding for finding in self.findings if finding.claimed_directions]
        run_parallel(
            lambda finding: [link.leading_total for link in finding.links], claimed, progress=progress
        )

    def decompose(self, effect: str) -> pd.DataFrame:
        """Split a series, at each time, into each driver's contribution, ``baseline`` and ``residual``.

        Examples
        --------
        >>> import causal_core as cc
        >>> list(cc.check(cc.simulate("timino_5")).decompose("Y"))
        ['X', 'baseline', 'residual']
        """
        return self.effect_model.decompose_series(self._validate_effect(effect))

    def predict_scenario(self, effect: str, changes: Mapping[str, ArrayLike]) -> pd.DataFrame:
        """Predict a series, had its drivers been different.

        Parameters
        ----------
        effect : str
        changes : mapping of str to array, Series or float
            The new values of each driver. A Series may cover only the times that change.

        Returns
        -------
        DataFrame
            ``observed``, ``predicted``, its 95% band from ``low`` to ``high``, and ``extrapolated``, which
            marks the rows at which a driver leaves its observed range.

        Examples
        --------
        >>> import causal_core as cc
        >>> frame = cc.simulate("timino_5")
        >>> cc.check(frame).predict_scenario("Y", changes={"X": frame.X[500:] + 1}).shape
        (1000, 5)
        """
        return self.effect_model.predict_scenario(self._validate_effect(effect), changes)

    def assess_robustness(
        self, cause: str, effect: str, *, progress: ProgressCallback | None = None
    ) -> pd.DataFrame:
        """Rerun a link with one choice changed at a time, and with the other methods.

        Returns
        -------
        DataFrame
            A row for each ``specification``, with ``claimed``, the total and its interval, and ``differs``:
            "sign", "arrow", "size" or empty. ``attrs["summary"]`` says which choices matter.
        """
        from causal_core.verdict.robustness import assess_link  # it calls `check`, which imports this module

        return assess_link(self, str(cause), str(effect), progress)

    def interaction(self, cause: str, effect: str) -> pd.Series:
        """Return the S-map's slope of the effect on the cause, at up to 1000 times."""
        finding, direction = self._find_direction(cause, effect)
        return finding.estimate_interaction(direction)

    @property
    def methods(self) -> str:
        """A paragraph on what was run, for a paper."""
        return write_methods_paragraph(self.network, self.findings, self.alpha)

    @property
    def reported_findings(self) -> list[Finding]:
        """The findings to explain: every direct link, or else the first pair."""
        linked = [
            finding for finding in self.findings if finding.outcome in ("one way", "both ways", "unclear")
        ]
        return linked or [self.findings[0]]

    @property
    def leading_findings(self) -> list[Finding]:
        """The first ten of ``reported_findings``, on which the other methods are run too."""
        return self.reported_findings[:_MAX_LEADING_FINDINGS]

    @property
    def relevant_diagnoses(self) -> list[Diagnosis]:
        """The series to describe: all, or with a target, those that are linked to it."""
        linked = {
            name for finding in self.findings if finding.outcome != "no evidence" for name in finding.names
        }
        includes_effect = self.constraints.includes_effect
        return [series for series in self.diagnoses if includes_effect(series.name) or series.name in linked]

    @cached_property
    def summary(self) -> list[Headline]:
        """The headlines, each with its finding if it concerns one pair."""
        self.estimate_links()
        return summarise_findings(self.findings, self.constraints.target)

    @property
    def headlines(self) -> list[str]:
        """A sentence or two for each arrow, and one for each group of the other pairs."""
        return [headline.text for headline in self.summary]

    @property
    def answer(self) -> str:
        """The headlines as one paragraph."""
        return " ".join(self.headlines)

    def describe_series(self, diagnosis: Diagnosis) -> str:
        """Return a sentence on one of ``diagnoses``."""
        return wording.describe_series(diagnosis, self.study.config)

    def to_frame(self) -> pd.DataFrame:
        """Return a row of words for each pair. ``links`` has the numbers."""
        self.links  # noqa: B018  (computes the sizes that the reasons quote, in parallel)
        rows = [
            (
                *finding.names,
                finding.outcome,
                finding.answer,
                finding.strength,
                finding.p_value,
                " ".join(finding.reasons),
            )
            for finding in self.findings
        ]
        return pd.DataFrame(
            rows, columns=["first", "second", "outcome", "answer", "strength", "p", "reasons"]
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict in types that JSON can hold."""
        links = self.links.astype(object).where(self.links.notna(), None).to_dict("records")
        pairs = [finding.to_dict() for finding in self.findings]
        return {
            "series": {series.name: self.describe_series(series) for series in self.diagnoses},
            "headlines": self.headlines,
            "edges": [edge for pair in pairs for edge in pair["edges"]],
            "links": links,
            "pairs": pairs,
            "notes": list(self.notes),
            "methods": self.methods,
            **json.loads(json.dumps(asdict(self.constraints))),
            **json.loads(json.dumps(asdict(self.study.sample.adjustment))),
            "max_lag": self.study.max_lag,
            "alpha": self.alpha,
            "seed": self.seed,
        }

    def __repr__(self) -> str:
        lines = [repr(self.findings[0])] if len(self.findings) == 1 else self.headlines
        return "\n".join([*lines, *self.notes])

    def _validate_effect(self, effect: str) -> str:
        validate_choice(
            "The effect", str(effect), [self.constraints.target] if self.constraints.target else self.names
        )
        if self.diagnoses[self.names.index(str(effect))].flaw:
            raise InputError(f"'{effect}' could not be tested, so nothing is known of its drivers.")
        return str(effect)

    def _find_direction(self, cause: str, effect: str) -> tuple[Finding, int]:
        finding = self.finding(cause, effect)
        if not finding.is_tested:
            raise InputError(f"{finding.answer} So there is no effect to measure.")
        return finding, finding.names.index(str(cause))
