"""Argument parsers for ``whodrives``. An omitted flag is None, and overrides nothing in a saved analysis."""

from argparse import (
    Action,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
    Namespace,
    RawDescriptionHelpFormatter,
)
from dataclasses import fields
from pathlib import Path
from typing import Any

from causal_core.cli.forecast import build_forecast_parser
from causal_core.io.options import CHOICES, ReadOptions
from causal_core.methods.registry import MethodOption, MethodSpec, get_method, list_methods

type FlagTable = dict[str, dict[str, Any]]  # option name -> keyword arguments of add_argument

_CLUSTER_KEYWORDS: dict[str, Any] = {"metavar": "ADDRESS", "help": "run on this Dask scheduler, and not here"}
_COLUMN_LIST_KEYWORDS: dict[str, Any] = {"nargs": "*", "metavar": "COLUMN"}


class _UpdateMappingAction(Action):
    """Merge parsed ``KEY=VALUE`` arguments into one dict, across repeats of the flag."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: Any, option_string: str | None = None
    ) -> None:
        setattr(namespace, self.dest, (getattr(namespace, self.dest) or {}) | dict(values))


class _VersionAction(Action):
    """Print the version. Unlike argparse's action, it reads the package metadata only when invoked."""

    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"whodrives {version('whodrives')}")
        parser.exit()


def _parse_word_value(argument: str) -> tuple[str, float | None]:
    """Parse ``WORD=NUMBER``, or ``WORD=missing`` with None as the value."""
    word, _, value = argument.rpartition("=")
    try:
        return word, None if value == "missing" else float(value)
    except ValueError:
        raise ArgumentTypeError("write WORD=NUMBER or WORD=missing") from None


def _parse_column_label(argument: str) -> tuple[str, str]:
    column, _, label = argument.partition("=")
    return column, label


_READING_FLAGS: FlagTable = {
    "member": {"help": "the file within a zip"},
    "sheet": {"action": "append", "help": "the sheet of a workbook; repeat it to join several"},
    "encoding": {"help": "such as cp1252"},
    "separator": {},
    "table": {"type": int, "metavar": "N", "help": "which of several tables in the file, counted from 1"},
    "header_line": {"type": int, "metavar": "N", "help": "counted from 1, or 0 for no header"},
    "footer_lines": {
        "type": int,
        "metavar": "N",
        "help": "how many lines at the end are no part of the table",
    },
    "blank_lines": {"help": "whether a blank line breaks the series"},
    "unfold": {"action": BooleanOptionalAction, "help": "read years or months across the header as time"},
    "decimal": {},
    "suffixes": {"help": "what becomes of 2.4K, 961 MiB and flags"},
    "words": {
        "nargs": "+",
        "type": _parse_word_value,
        "action": _UpdateMappingAction,
        "metavar": "WORD=NUMBER",
        "help": "or WORD=missing; write --words=-=0 for a dash",
    },
    "missing": {"nargs": "*", "type": float, "metavar": "CODE", "help": "the codes for no value, or none"},
    "time": _COLUMN_LIST_KEYWORDS | {"help": "the columns that hold the time, or none"},
    "date_order": {},
    "timezone": {"metavar": "ZONE", "help": "of times without an offset, such as Europe/Berlin or UTC+9"},
    "spacing": {"help": "'rows' takes each row as one step, whatever its time"},
    "duplicates": {"help": "how rows with one time are merged"},
    "events": {"help": "what becomes of rows with no reading between two steps"},
    "holidays": {"help": "whether a working day without a value breaks the series"},
    "keep": _COLUMN_LIST_KEYWORDS | {"help": "read these as series after all; categories become 0 and 1"},
    "groups": _COLUMN_LIST_KEYWORDS | {"help": "the columns that tell sites, subjects or species apart"},
    "only": {
        "nargs": "+",
        "type": _parse_column_label,
        "action": _UpdateMappingAction,
        "metavar": "COLUMN=LABEL",
        "help": "keep one group",
    },
    "pivot": {"metavar": "COLUMN", "help": "make a series of each of its labels"},
    "absent": {"help": "what a pivoted label is where it has no row"},
    "pool": {"action": "store_true", "help": "pool the groups as replicates"},
    "align": {"help": "whether times that differ a little are moved onto one grid"},
    "stack": {
        "action": BooleanOptionalAction,
        "help": "let files with the same columns continue one another",
    },
}
_PREPARATION_FLAGS: FlagTable = {
    "resample": {"metavar": "STEP", "help": "average over each step, such as '2 months'"}
}
_QUESTION_FLAGS: FlagTable = {
    "target": {"metavar": "COLUMN", "help": "ask only what drives this series"},
    "external": {"nargs": "+", "action": "extend", "metavar": "COLUMN", "help": "nothing else drives these"},
    "forbid": {"action": "append", "nargs": 2, "metavar": ("CAUSE", "EFFECT"), "help": "an impossible arrow"},
    "max_lag": {"type": int, "metavar": "STEPS", "help": "the longest delay to try"},
    "alpha": {"type": float, "help": "the false discovery rate over the pairs (default: 0.05)"},
    "seed": {"type": int, "help": "fixes the surrogates (default: 0)"},
    "trend": {
        "type": int,
        "metavar": "DEGREE",
        "help": "of the trend, or 0 for none (default: from the data)",
    },
    "seasons": {
        "nargs": "*",
        "type": float,
        "metavar": "STEPS",
        "help": "the periods of the cycles, or none",
    },
    "adjust": {"nargs": "+", "action": "extend", "metavar": "COLUMN", "help": "always hold these fixed"},
}
_PAIR_KEYWORDS: dict[str, Any] = {"nargs": 2, "metavar": ("CAUSE", "EFFECT")}
_EFFECT_FLAGS: FlagTable = {
    "response": _PAIR_KEYWORDS | {"help": "the response to a lasting rise of the cause"},
    "decompose": {"metavar": "COLUMN", "help": "split this series among its drivers"},
    "period": {"nargs": 2, "metavar": ("START", "END"), "help": "and rank what moved it then"},
    "what_if": {
        "nargs": 3,
        "metavar": ("CAUSE", "EFFECT", "SHIFT"),
        "help": "had the cause been this much higher",
    },
    "what_if_from": {"metavar": "TIME", "help": "from this time on"},
    "robustness": _PAIR_KEYWORDS | {"help": "rerun this link under other choices"},
    "arrows": _PAIR_KEYWORDS | {"action": "append", "help": "an arrow that you assert; repeat it for each"},
    "lagged_arrows": {
        "action": "append",
        "nargs": 3,
        "metavar": ("CAUSE", "EFFECT", "LAG"),
        "help": "or with its lag",
    },
    "estimate": _PAIR_KEYWORDS | {"help": "the effect to estimate under those arrows (default: the first)"},
    "at_lag": {"type": int, "metavar": "STEPS", "help": "estimate it for a single change, this much later"},
}
_ROW_FLAGS: FlagTable = {
    "months": {"nargs": "+", "type": int, "metavar": "N", "help": "such as 12 1 2"},
    "start": {"metavar": "TIME"},
    "end": {"metavar": "TIME"},
    "where": {
        "action": "append",
        "nargs": 3,
        "metavar": ("COLUMN", "TEST", "VALUE"),
        "help": "such as: nino34 '<' 0.5",
    },
}


def parse_arguments(arguments: list[str]) -> tuple[str, Namespace]:
    """Return the subcommand, which is empty for the dashboard, and its options.

    Argparse's subparsers cannot distinguish a subcommand from the dashboard's positional FILE.
    """
    match arguments:
        case ["check", *rest]:
            return "check", _build_check_parser().parse_args(rest)
        case ["run", key, *rest] if not key.startswith("-"):
            return "run", _build_method_parser(get_method(key)).parse_args(rest)
        case ["run", *rest]:
            parser = _build_run_parser()
            parser.parse_known_args(rest)  # exits on --help, or if KEY or FILE is missing
            parser.error("put KEY before the options, as in: whodrives run granger --max-lag 2 FILE")
        case ["forecast", *rest]:
            parser = build_forecast_parser()
            _add_file_arguments(parser)
            return "forecast", parser.parse_args(rest)
        case ["read", *rest]:
            return "read", _build_read_parser().parse_args(rest)
        case ["reproduce", *rest]:
            return "reproduce", _build_reproduce_parser().parse_args(rest)
    return "", _build_dashboard_parser().parse_args(arguments)


def get_given_flags(options: Namespace, group: str) -> dict[str, Any]:
    """Return the values of the flags in `group` that were given. A subcommand may lack the group."""
    values = {name: getattr(options, name) for name in getattr(options, group, ())}
    return {name: value for name, value in values.items() if value is not None}


def _build_dashboard_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="whodrives",
        description="Which of these time series drives which?",
        epilog="'whodrives check FILE' prints the verdict. 'whodrives run KEY FILE' runs one method. "
        "'whodrives forecast FILE' forecasts a series. "
        "'whodrives read FILE' shows how a file is read. "
        "'whodrives reproduce FOLDER' recomputes both papers.",
    )
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="tables to open in the dashboard")
    parser.add_argument("--port", type=int, help="the port to listen on (default: the first free from 8501)")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument("--version", action=_VersionAction, nargs=0, help="print the version")
    return parser


def _build_check_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="whodrives check", description="Say which series drives which.")
    parser.add_argument("--columns", nargs="+", metavar="COLUMN", help="the series to check (default: all)")
    _add_group(parser, "question", "what you ask, and what you know", _QUESTION_FLAGS)
    _add_group(parser, "rows", "judge effects at these rows only", _ROW_FLAGS)
    _add_group(parser, "effects", "further results; with --csv, one of them is printed", _EFFECT_FLAGS)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print the verdict as JSON")
    output.add_argument("--csv", action="store_true", help="print the numbers of every ordered pair as CSV")
    parser.add_argument("--report", type=Path, metavar="OUT.html", help="write a report that opens offline")
    parser.add_argument("--save-analysis", type=Path, metavar="OUT.json", help="save these options as a file")
    parser.add_argument("--cluster", **_CLUSTER_KEYWORDS)
    _add_file_arguments(parser)
    return parser


def _build_run_parser() -> ArgumentParser:
    """Build the parser that lists the methods. Each method has its own parser for the other arguments."""
    methods = "\n".join(f"  {spec.key:<22}{spec.title}" for spec in list_methods())
    parser = ArgumentParser(
        prog="whodrives run",
        description="Run one method. 'whodrives run KEY --help' shows its options.",
        epilog=f"methods:\n{methods}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    keys = ", ".join(spec.key for spec in list_methods())
    parser.usage = f"%(prog)s KEY FILE [FILE ...] [--json | --csv] [options]\nKEY is one of: {keys}"
    parser.add_argument("key", metavar="KEY", help="the method")
    parser.add_argument("files", nargs="+", metavar="FILE", help="a table, or - for standard input")
    return parser


def _build_method_parser(spec: MethodSpec) -> ArgumentParser:
    parser = ArgumentParser(prog=f"whodrives run {spec.key}", description=f"{spec.title}. {spec.assumptions}")
    parser.set_defaults(spec=spec)
    parser.add_argument("--columns", nargs="+", metavar="COLUMN", help="the series to use (default: all)")
    flags = {option.name: _convert_method_option(option) for option in spec.options}
    _add_group(parser, "method_options", "options of the method", flags)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print the answer as JSON")
    output.add_argument("--csv", action="store_true", help="print a row for every ordered pair as CSV")
    _add_file_arguments(parser)
    return parser


def _convert_method_option(option: MethodOption) -> dict[str, Any]:
    """Convert `option` to keyword arguments of ``add_argument``."""
    keywords: dict[str, Any] = {"help": option.description.replace("%", "%%")}
    if option.value_type is bool:
        return keywords | {"action": BooleanOptionalAction}
    if option.is_list:
        keywords |= {"nargs": "+", "action": "extend"}
    return keywords | {"type": option.value_type}


def _build_read_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="whodrives read", description="Show how a file is read.")
    parser.add_argument("--csv", action="store_true", help="print the table as CSV, and the notes to stderr")
    _add_file_arguments(parser)
    return parser


def _build_reproduce_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="whodrives reproduce", description="Recompute both papers.")
    parser.add_argument(
        "output_directory", type=Path, metavar="FOLDER", help="where index.html and the CSV files go"
    )
    parser.add_argument("--only", nargs="+", metavar="ENTRY", help="ccm-1 to ccm-10, timino-1 to timino-11")
    parser.add_argument("--runs", type=int, help="data sets an experiment (default: the paper's 100)")
    parser.add_argument(
        "--data",
        nargs="+",
        action="append",
        default=[],
        metavar=("ENTRY FILE", "COLUMN"),
        help="a table for timino-7, timino-10 or timino-11, and the columns to use if not all in their order",
    )
    parser.add_argument("--cluster", **_CLUSTER_KEYWORDS)
    return parser


def _add_file_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="a table, or - for standard input; several are joined on time",
    )
    parser.add_argument(
        "--analysis", type=Path, metavar="A.json", help="repeat a saved analysis; flags override it"
    )
    parser.add_argument(
        "--titles", nargs="+", metavar="TITLE", help="each file's title in the analysis, if that is in doubt"
    )
    _add_group(
        parser, "preparation", "preparation (a saved analysis can hold every other step)", _PREPARATION_FLAGS
    )
    # Every read option is a flag. One without an entry in _READING_FLAGS takes a single string.
    flags = {option.name: _READING_FLAGS.get(option.name, {}) for option in fields(ReadOptions)}
    _add_group(parser, "reading", "overrides of what is found from the file", flags)


def _add_group(parser: ArgumentParser, name: str, title: str, flags: FlagTable) -> None:
    """Add `flags` under the help heading `title`, and record their names for ``get_given_flags(name)``."""
    group = parser.add_argument_group(title)
    for option, keywords in flags.items():
        if choices := [choice for choice in CHOICES.get(option, ()) if choice]:
            keywords = keywords | {"choices": choices}
        group.add_argument(f"--{option.replace('_', '-')}", default=None, **keywords)
    parser.set_defaults(**{name: list(flags)})
