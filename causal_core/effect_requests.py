"""Answer the ``effects`` section of a saved analysis, for the command line, the page and the report."""

import json
from collections.abc import Iterator, Mapping
from textwrap import indent, wrap
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from causal_core.effects import wording
from causal_core.effects.decomposition import rank_contributions
from causal_core.effects.total import TotalEffect
from causal_core.io.options import validate_choice
from causal_core.io.time_index import get_times
from causal_core.preprocessing.scale import Scale
from causal_core.preprocessing.time_ranges import compute_range_mask
from causal_core.validation import InputError, validate_float
from causal_core.verdict.result import Verdict

if TYPE_CHECKING:
    from causal_core.effects.asserted import Effect

_LINE_WIDTH, _MAX_PRINTED_ROWS = 100, 40
_TIME = str | int | float
EFFECTS_SCHEMA = {
    "response": (str, str),  # cause, effect
    "decompose": str,
    "period": (_TIME, _TIME),
    "what_if": (str, str, _TIME),  # cause, effect, and the shift of the cause
    "what_if_from": _TIME,
    "robustness": (str, str),
    "estimate": (str, str),
    "arrows": [(str, str)],
    "lagged_arrows": [(str, str, _TIME)],
    "at_lag": int,
}
# The options that have no meaning without another.
_REQUIREMENTS = {"period": "decompose", "what_if_from": "what_if"}


class EffectAnswer(NamedTuple):
    """The answer to one request: its key, a title, sentences, and the library's result."""

    key: str
    title: str
    text: str
    result: pd.DataFrame | Effect | TotalEffect

    @property
    def table(self) -> pd.DataFrame:
        """The result's numbers."""
        return self.result if isinstance(self.result, pd.DataFrame) else self.result.to_frame()

    def to_lines(self) -> list[str]:
        """Return the title and the sentences, and the table if it is short enough for a terminal."""
        lines = [self.title, *wrap(self.text, _LINE_WIDTH, initial_indent="  ", subsequent_indent="  ")]
        if len(self.table) > _MAX_PRINTED_ROWS:
            return [*lines, f"  --csv prints its {len(self.table):,} rows."]
        table = self.table.to_string(index=self.key != "robustness", float_format="{:.3g}".format, na_rep="")
        return [*lines, indent(table, "  ")]

    def to_dict(self) -> dict[str, Any]:
        """Return the answer in types that JSON can hold."""
        table = self.table.to_json(
            orient="split", date_format="iso", double_precision=15, default_handler=str
        )
        return {"title": self.title, "text": self.text, "table": json.loads(table)}


def answer_requests(verdict: Verdict, requests: Mapping[str, Any]) -> Iterator[EffectAnswer]:
    """Yield an answer for each request in ``requests``, which follows ``EFFECTS_SCHEMA``."""
    for option, required in _REQUIREMENTS.items():
        if option in requests and required not in requests:
            raise InputError(f"The option {option} needs the option {required}. Give both.")
    if "response" in requests:
        cause, effect = requests["response"]
        total = verdict.total(cause, effect)
        yield EffectAnswer(
            "response", f"The response of {effect} to {cause}", wording.describe_total(total), total
        )
    if "decompose" in requests:
        yield answer_decomposition(verdict, requests["decompose"], requests.get("period"))
    if "what_if" in requests:
        yield answer_scenario(verdict, *requests["what_if"], start=requests.get("what_if_from"))
    if "robustness" in requests:
        cause, effect = requests["robustness"]
        table = verdict.assess_robustness(cause, effect)
        title = f"Is the effect of {cause} on {effect} robust?"
        yield EffectAnswer("robustness", title, wording.describe_robustness(table), table)
    if "estimate" in requests or "at_lag" in requests or list_arrows(requests):
        yield answer_estimate(verdict, requests)


def answer_decomposition(verdict: Verdict, name: str, period: Any = None) -> EffectAnswer:
    """Decompose the series ``name``, and rank its parts in ``period``, a first and a last time."""
    parts, scale = verdict.decompose(name), Scale.from_frame(verdict.frame, name)
    text = wording.describe_shares(parts, scale)
    if period:
        changes = rank_contributions(parts, start=period[0], end=period[1])
        text += f" {wording.describe_period(changes, scale, *period)}"
    return EffectAnswer("decompose", f"What drove {name}", text, parts)


def answer_scenario(
    verdict: Verdict, cause: str, effect: str, shift: Any, *, start: Any = None
) -> EffectAnswer:
    """Predict ``effect``, had ``cause`` been higher by ``shift`` from the time ``start`` on."""
    frame, shift = verdict.frame, _parse_number("The shift of what_if", shift)
    validate_choice("The cause of what_if", cause, frame.columns)
    is_changed = compute_range_mask(get_times(frame.index), start, None)
    scenario = verdict.predict_scenario(effect, changes={cause: frame[cause] + shift * is_changed})
    text = wording.describe_scenario(scenario, Scale.from_frame(frame, effect))
    return EffectAnswer(
        "what_if", wording.describe_shift(Scale.from_frame(frame, cause), shift, start), text, scenario
    )


def answer_estimate(verdict: Verdict, requests: Mapping[str, Any]) -> EffectAnswer:
    """Estimate an effect under the asserted arrows, by default the first, with the verdict's options."""
    from causal_core.effects.asserted import estimate_effect  # it imports NetworkX, which is slow

    arrows = list_arrows(requests)
    if not arrows:
        raise InputError("The options estimate and at_lag need the arrows of your graph. Give at least one.")
    cause, effect = requests.get("estimate", arrows[0][:2])
    options = _select_shared_options(verdict.options)
    result = estimate_effect(
        verdict.frame,
        cause,
        effect,
        graph=arrows,
        when=verdict.options["when"],
        lag=requests.get("at_lag"),
        **options,
    )
    return EffectAnswer(
        "estimate", f"The effect of {cause} on {effect}, under your graph", result.answer, result
    )


def list_arrows(requests: Mapping[str, Any]) -> list[Any]:
    """List the asserted arrows as `estimate_effect` takes them."""
    lagged = [
        (cause, effect, _parse_number("An arrow's lag", lag))
        for cause, effect, lag in requests.get("lagged_arrows", ())
    ]
    return [*map(tuple, requests.get("arrows", ())), *lagged]


def generate_request_code(
    requests: Mapping[str, Any], question: Mapping[str, Any], *, has_rows: bool
) -> list[str]:
    """Return the lines of Python that answer ``requests``, given ``verdict``, ``frame`` and ``when``."""
    calls = []
    if "response" in requests:
        calls.append("verdict.response({!r}, {!r}, kind='step')".format(*requests["response"]))
    if "decompose" in requests:
        calls.append(f"verdict.decompose({requests['decompose']!r})")
        if "period" in requests:
            calls.append(
                "cc.rank_contributions({}, start={!r}, end={!r})".format(calls[-1], *requests["period"])
            )
    if "what_if" in requests:
        cause, effect, shift = requests["what_if"]
        path = f"frame[{cause!r}] + {_parse_number('The shift of what_if', shift)!r}"
        if "what_if_from" in requests:
            path += f" * cc.select_rows(frame, start={requests['what_if_from']!r})"
        calls.append(f"verdict.predict_scenario({effect!r}, changes={{{cause!r}: {path}}})")
    if "robustness" in requests:
        calls.append("verdict.assess_robustness({!r}, {!r})".format(*requests["robustness"]))
    if arrows := list_arrows(requests):
        cause, effect = requests.get("estimate", arrows[0][:2])
        options = {"graph": arrows, "lag": requests.get("at_lag"), **_select_shared_options(question)}
        keywords = [f"{name}={value!r}" for name, value in options.items() if value is not None]
        if has_rows:
            keywords.append("when=when")
        calls.append(f"cc.estimate_effect(verdict.frame, {cause!r}, {effect!r}, {', '.join(keywords)})")
    return [f"print({call})" for call in calls]


def _select_shared_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options of `check` that `estimate_effect` also takes."""
    return {name: options[name] for name in ("max_lag", "trend", "seasons", "adjust") if name in options}


def _parse_number(label: str, value: Any) -> float:
    try:
        return validate_float(label, float(value))
    except ValueError:
        raise InputError(f"{label} is {value!r}. Give a finite number.") from None
