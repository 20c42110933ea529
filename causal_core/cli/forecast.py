"""The options and the output of ``whodrives forecast``. The library is imported only on use."""

import json
import math
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Mapping
from dataclasses import asdict
from textwrap import fill
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from causal_core.methods.forecasting.result import Forecast
    from causal_core.parallel import ProgressCallback

_LINE_WIDTH = 100
# Keyword of cc.forecast -> keyword arguments of add_argument.
_FLAGS: dict[str, dict[str, Any]] = {
    "target": {"metavar": "COLUMN", "help": "the series to forecast, if the table has several"},
    "columns": {
        "nargs": "+",
        "metavar": "COLUMN",
        "help": "the series to forecast from (default: the target)",
    },
    "method": {"help": "simplex (default), s_map or multiview"},
    "E": {"type": int, "help": "delays of each column (default: chosen on the training rows)"},
    "tau": {"type": int, "metavar": "STEPS", "help": "between two delays (default: 1)"},
    "horizon": {"type": int, "nargs": "+", "metavar": "STEPS", "help": "how far ahead (default: 1)"},
    "train_rows": {"type": int, "metavar": "N", "help": "leading rows to learn from (default: two thirds)"},
    "theta": {"type": float, "help": "the S-map's locality (default: chosen on the training rows)"},
    "neighbours": {
        "type": int,
        "metavar": "N",
        "help": "states to average (default: the dimension plus one)",
    },
    "view_dimension": {"type": int, "metavar": "N", "help": "coordinates in each view (default: 3)"},
    "exclusion": {"type": int, "metavar": "STEPS", "help": "the cross-validation's exclusion radius"},
    "standardize": {"action": BooleanOptionalAction, "help": "give the columns equal weight (default: yes)"},
}


def build_forecast_parser() -> ArgumentParser:
    """Build the parser of the command's own flags. The caller adds the file arguments."""
    parser = ArgumentParser(
        prog="whodrives forecast", description="Forecast a series from similar past states, and score that."
    )
    for name, keywords in _FLAGS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", **keywords)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print the scores and the future values as JSON")
    output.add_argument("--csv", action="store_true", help="print every scored prediction as CSV")
    return parser


def compute_forecast(frame: pd.DataFrame, options: Namespace, progress: ProgressCallback | None) -> Forecast:
    """Run ``cc.forecast`` with the flags that were given."""
    from causal_core.methods.forecasting.forecast import forecast

    keywords = {name: value for name in _FLAGS if (value := getattr(options, name)) is not None}
    return forecast(frame, **keywords, progress=progress)


def format_forecast_text(result: Forecast) -> str:
    """Format the summary, the scores and the forecasts beyond the last row."""
    scores = result.skill.to_string(float_format="{:.4g}".format)
    future = result.future.reset_index(allow_duplicates=True).to_string(index=False, na_rep="unknown")
    return f"{fill(str(result), _LINE_WIDTH)}\n\n{scores}\n\nAfter the last row:\n{future}"


def format_forecast_json(result: Forecast, provenance: Mapping[str, object]) -> str:
    """Format the result as a JSON object, followed by the fields in ``provenance``."""
    fields = {
        name: getattr(result, name) for name in ("target", "columns", "method", "E", "tau", "theta", "views")
    }
    fields |= {
        "summary": str(result),
        "skill": result.skill.reset_index().to_dict("records"),
        "driver_gain": result.driver_gain and asdict(result.driver_gain),
        "future": [
            {"horizon": horizon, "value": None if math.isnan(value) else value}
            for horizon, value in result.future.items()
        ],
    }
    return json.dumps({**fields, **provenance}, indent=2)
