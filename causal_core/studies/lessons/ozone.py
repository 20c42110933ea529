"""A lesson on real data: the sign and size of a link, and how a hidden confounder biases them."""

from functools import cache

import numpy as np
import pandas as pd

from causal_core.io.reader import read_table
from causal_core.preprocessing.examples import EXAMPLES
from causal_core.studies.lessons.panels import (
    Lesson,
    SliderControl,
    TimeSeries,
    ToggleControl,
    View,
    format_decimal,
)
from causal_core.studies.papers.panels import ColorRole, Curves, SummaryGraph
from causal_core.verdict.check import check
from causal_core.verdict.result import Verdict

_EXAMPLE_TITLE = "Temperature and ozone"
_EDGE = ("temperature", "ozone")
_RESPONSE_DAYS = 5


@cache
def _analyze_example() -> tuple[pd.DataFrame, Verdict]:
    frame = read_table(EXAMPLES[_EXAMPLE_TITLE].content()).frame
    return frame, check(frame)


def _add_confounder(frame: pd.DataFrame, ozone_coefficient: float) -> pd.DataFrame:
    """Add a standard normal series Z that raises the temperature at lag 1 and changes ozone at lag 2.

    ``ozone_coefficient`` is in µg/m³ per unit of Z. A tenth of its magnitude is the effect in °C.
    """
    z = pd.Series(np.random.default_rng(0).standard_normal(len(frame)), frame.index)
    return frame.assign(
        temperature=frame.temperature + abs(ozone_coefficient) / 10 * z.shift(1, fill_value=0),
        ozone=frame.ozone + ozone_coefficient * z.shift(2, fill_value=0),
        Z=z,
    )


def _compute_ozone_view(*, push: float, measured: bool) -> View:
    frame, verdict = _analyze_example()
    original_response = verdict.response(*_EDGE, steps=_RESPONSE_DAYS)
    responses = {"the file": original_response}
    color_roles: dict[str, ColorRole] = {"the file": "forward"}
    direction = "temperature drives ozone" if _EDGE in verdict.edges else "the direction is open"
    summary = (
        f"In the file {direction}: a day that is 1 °C warmer than expected "
        f"{_describe_response(original_response)}. "
    )
    if push or measured:
        frame = _add_confounder(frame, push)
        verdict = check(frame if measured else frame[list(_EDGE)])
        responses["with Z"] = verdict.response(*_EDGE, steps=_RESPONSE_DAYS)
        color_roles["with Z"] = "accent"
        summary += _describe_bias(verdict, original_response, responses["with Z"], measured=measured)
    else:
        summary += "That holds only if nothing unmeasured, such as sunshine, drives both."
    table = pd.concat(
        [
            response.set_axis([label, f"{label} low", f"{label} high"], axis=1)
            for label, response in responses.items()
        ],
        axis=1,
    ).rename_axis("Days later")
    data_title = "1. The data, with Z added" if push else "1. The file: a year of days"
    panels = [
        TimeSeries(data_title, frame[list(_EDGE)]),
        SummaryGraph("2. The verdict", verdict),
        Curves("3. Ozone after 1 °C more", table, color_roles, "Change, µg/m³", y_range=(-8, 11)),
    ]
    return View(panels, summary)


def _describe_response(response: pd.DataFrame) -> str:
    """Describe the impulse response at lag 1, as the predicate of a sentence."""
    size, low, high = response.loc[1]
    if low > 0:
        verb = "raises"
    elif high < 0:
        verb = "lowers"
        size, low, high = -size, -high, -low
    else:
        verb = "changes"
    interval = f"{format_decimal(low, 1)} to {format_decimal(high, 1)}"
    return f"{verb} the next day's ozone by {format_decimal(size, 1)} µg/m³ (95% interval {interval})"


def _describe_bias(
    verdict: Verdict, original_response: pd.DataFrame, confounded_response: pd.DataFrame, *, measured: bool
) -> str:
    """Describe how the confounder changes the estimated response at lag 1."""
    size, low, high = confounded_response.loc[1]
    original_size = original_response.at[1, "size"]
    if low <= original_size <= high:
        assessment = "which agrees with the file"
    elif low <= 0 <= high:
        assessment = "which cannot be told from zero, though temperature acts as before"
    elif size * original_size < 0:
        assessment = "the wrong sign, though temperature acts as before"
    elif size > original_size:
        assessment = "too large, though temperature acts as before"
    else:
        assessment = "too small, though temperature acts as before"
    description = (
        f"With Z {'measured' if measured else 'hidden'}, the estimate is {format_decimal(size, 1)} "
        f"({format_decimal(low, 1)} to {format_decimal(high, 1)}), {assessment}."
    )
    if _EDGE not in verdict.edges:
        description += " The verdict no longer draws the arrow."
    return description


OZONE = Lesson(
    key="ozone",
    title="From a real file to a link",
    introduction="These are daily means for 2009 from the Swiss Federal Office for the Environment. The "
    "verdict finds the link, its sign and its size. But it can allow only for what is in the file.",
    task="Add a made-up Z that warms one day and pushes the next day's ozone up or down. Then measure it.",
    system="Daily temperature and ozone in Switzerland, 2009",
    controls=(
        SliderControl("push", "Z's push on ozone, in µg/m³", 0, -30, 30, 5),
        ToggleControl("measured", "Measure Z too"),
    ),
    compute_view=_compute_ozone_view,
    code=f"""import numpy as np
import pandas as pd

import causal_core as cc
from causal_core.preprocessing.examples import EXAMPLES

frame = cc.read_table(EXAMPLES["{_EXAMPLE_TITLE}"].content()).frame  # or the path of your own file
push, z = {{push}}, pd.Series(np.random.default_rng(0).standard_normal(len(frame)), frame.index)
frame["temperature"] += abs(push) / 10 * z.shift(1, fill_value=0)
frame["ozone"] += push * z.shift(2, fill_value=0)
verdict = cc.check(frame.assign(Z=z) if {{measured}} else frame)
print(verdict, verdict.response("temperature", "ozone", steps={_RESPONSE_DAYS}), sep="\\n")""",
)
