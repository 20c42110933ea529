"""The ``whodrives`` subcommands. Each imports its own dependencies, so that ``--help`` is instant."""

import hashlib
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from causal_core.cli.arguments import get_given_flags, parse_arguments
from causal_core.cli.launcher import launch_dashboard, tune_process
from causal_core.validation import InputError

if TYPE_CHECKING:
    from causal_core.analysis import Analysis
    from causal_core.parallel import ProgressCallback
    from causal_core.preprocessing.dataset import Dataset

# An output file is overwritten only if its first bytes contain the signature of its format.
_REPORT_SIGNATURE = b"<title>Who drives whom in "
_ANALYSIS_SIGNATURE = b'"whodrives analysis"'
_SIGNATURE_SEARCH_BYTES = 2000


@dataclass(frozen=True)
class _Inputs:
    """The analysis after the flags' overrides, its dataset, and its files' paths and digests in its order."""

    analysis: Analysis
    dataset: Dataset
    paths: list[str]
    digest: str


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the ``whodrives`` command.

    Parameters
    ----------
    arguments : sequence of str, optional
        By default ``sys.argv[1:]``. The command then owns the process, and tunes it for a fast start.

    Returns
    -------
    int
        The exit status: 0 on success, 1 if standard output fails, 2 for bad input and 130 after Ctrl-C.
    """
    if arguments is None:
        tune_process()
        arguments = sys.argv[1:]
    handlers: dict[str, Callable[[Namespace], int | None]] = {
        "": _open_dashboard,
        "check": _check_files,
        "run": _run_method,
        "forecast": _forecast_series,
        "read": _read_files,
        "reproduce": _reproduce_papers,
    }
    try:
        subcommand, options = parse_arguments(list(arguments))
        status = handlers[subcommand](options)
        sys.stdout.flush()
        return status or 0
    except KeyboardInterrupt:
        return 130
    except InputError as error:
        _print_diagnostic(f"whodrives: {error}")
        return 2
    except OSError as error:
        # Discard the buffered output, or the flush at interpreter exit would raise the error again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # a consumer such as head may close the pipe early
            _print_diagnostic(f"whodrives: The output cannot be written: {error.strerror}.")
        return 1


def _open_dashboard(options: Namespace) -> int:
    return launch_dashboard(options.files, port=options.port, open_browser=not options.no_browser)


def _check_files(options: Namespace) -> None:
    """Print the verdict, and write the report and the analysis file if they are requested."""
    output_paths = [os.path.realpath(path) for path in (options.report, options.save_analysis) if path]
    if len(set(output_paths)) < len(output_paths):
        raise InputError(f"--report and --save-analysis both name '{options.report}'. Give two paths.")
    _validate_output_path(options.report, _REPORT_SIGNATURE, "a report")
    _validate_output_path(options.save_analysis, _ANALYSIS_SIGNATURE, "an analysis")
    from causal_core.effect_requests import answer_requests
    from causal_core.parallel import connect_cluster
    from causal_core.preprocessing.export import export_csv
    from causal_core.verdict.export import format_json, format_text

    inputs = _load_inputs(options)
    analysis, dataset, digest = inputs.analysis, inputs.dataset, inputs.digest
    _print_read_warnings(dataset)
    with connect_cluster(options.cluster) as executor, _display_progress() as progress:
        verdict = analysis.run(dataset, executor=executor, progress=progress)
    answers = list(answer_requests(verdict, analysis.effects))
    if options.csv and len(answers) > 1:
        raise InputError(f"--csv prints one table, and {len(answers)} results are requested. Use --json.")
    if options.save_analysis:
        _write_file(options.save_analysis, analysis.to_json())
    if options.report:
        from causal_core.reporting.verdict_report import Provenance, render_verdict_report

        sources = ["open(0, 'rb')" if file == "-" else repr(file) for file in inputs.paths]
        code = f"import causal_core as cc\n\n{analysis.generate_frame_code(sources)}"
        title = " + ".join(Path(file).name for file in inputs.paths)
        provenance = Provenance(title, code, dataset.frame, analysis, dataset, digest)
        # The path may be the analysis just written, through a hard link or a case-insensitive file system.
        _validate_output_path(options.report, _REPORT_SIGNATURE, "a report")
        _write_file(options.report, render_verdict_report(verdict, provenance, answers))
    if options.csv:
        sys.stdout.buffer.write(export_csv(answers[0].table if answers else verdict.links))
    elif options.json:
        effects = {answer.key: answer.to_dict() for answer in answers}
        print(
            format_json(
                verdict, effects=effects, sha256=digest, reading=dataset.notes, warnings=dataset.warnings
            )
        )
    else:
        print(_sanitize_text(format_text(verdict, [answer.to_lines() for answer in answers])))


def _run_method(options: Namespace) -> None:
    """Print the graph of the registered method ``options.spec``."""
    from causal_core.cli.graph_output import format_graph_json, format_graph_text, tabulate_pairs
    from causal_core.io.options import validate_choice
    from causal_core.preprocessing.export import export_csv

    spec, method_options = options.spec, get_given_flags(options, "method_options")
    inputs = _load_inputs(options)
    analysis, dataset = inputs.analysis, inputs.dataset
    _print_read_warnings(dataset)
    if analysis.question or analysis.rows:
        _print_diagnostic("! The analysis' question and rows are ignored. Only 'whodrives check' uses them.")
    for name in analysis.series:
        validate_choice("A column", name, dataset.frame.columns)
    frame = dataset.frame[list(dict.fromkeys(analysis.series))] if analysis.series else dataset.frame
    with _display_progress() as progress:
        graph = spec.run(frame, **method_options, **spec.select_options(progress=progress))
    if options.csv:
        sys.stdout.buffer.write(export_csv(tabulate_pairs(graph)))
    elif options.json:
        provenance = {
            "options": method_options,
            "sha256": inputs.digest,
            "reading": dataset.notes,
            "warnings": dataset.warnings,
        }
        print(format_graph_json(spec, graph, provenance))
    else:
        print(_sanitize_text(format_graph_text(spec, graph)))


def _forecast_series(options: Namespace) -> None:
    """Print the scores of a forecast, and its values beyond the last row."""
    from causal_core.cli.forecast import compute_forecast, format_forecast_json, format_forecast_text
    from causal_core.preprocessing.export import export_csv

    inputs = _load_inputs(options)
    dataset = inputs.dataset
    _print_read_warnings(dataset)
    with _display_progress() as progress:
        result = compute_forecast(dataset.frame, options, progress)
    if options.csv:
        sys.stdout.buffer.write(export_csv(result.to_frame().reset_index(allow_duplicates=True)))
    elif options.json:
        provenance = {"sha256": inputs.digest, "reading": dataset.notes, "warnings": dataset.warnings}
        print(format_forecast_json(result, provenance))
    else:
        print(_sanitize_text(format_forecast_text(result)))


def _read_files(options: Namespace) -> None:
    """Print the series in the files, and what the reader assumed."""
    from causal_core.preprocessing.export import export_csv
    from causal_core.preprocessing.summary import describe_extent, summarize_series

    dataset = _load_inputs(options).dataset
    warnings = {note.text for note in dataset.assumptions if note.warning}
    notes = "\n".join(f"{'!' if text in warnings else '-'} {text}" for text in dataset.notes)
    if options.csv:
        _print_diagnostic(notes)
        sys.stdout.buffer.write(export_csv(dataset.frame))
    else:
        summary = summarize_series(dataset.frame).reset_index()
        table = summary.to_string(index=False, float_format="{:.7g}".format)
        print(_sanitize_text(f"{describe_extent(dataset.frame)}\n\n{table}\n\nAssumed:\n{notes}"))


def _reproduce_papers(options: Namespace) -> None:
    """Recompute the papers' figures and experiments into ``options.output_directory``."""
    from causal_core.io.reader import read_table
    from causal_core.parallel import connect_cluster
    from causal_core.preprocessing.prepare import prepare
    from causal_core.reproduce import reproduce

    if any(len(values) < 2 for values in options.data):
        raise InputError("--data takes an entry and a file, as in: --data timino-7 gas_furnace.csv")
    frames = {}
    for entry, file, *columns in options.data:
        table = read_table(Path(file))
        frames[entry] = prepare(table, columns=columns).frame if columns else table.frame
        for text in table.warnings:
            _print_diagnostic(f"! {text}")
    keywords: dict[str, Any] = {"only": options.only, "protected": [file for _, file, *_ in options.data]}
    if options.runs is not None:
        keywords["runs"] = options.runs
    with connect_cluster(options.cluster) as executor:
        print(reproduce(options.output_directory, data=frames, executor=executor, log=print, **keywords))


def _load_inputs(options: Namespace) -> _Inputs:
    """Read and prepare the input files, with the saved analysis, if any, overridden by the flags."""
    from causal_core.analysis import Analysis, read_matched_files
    from causal_core.file_matching import AmbiguousMatchError
    from causal_core.io.options import ReadOptions
    from causal_core.io.reader import derive_titles
    from causal_core.io.sources import load_bytes
    from causal_core.preprocessing.dataset import Dataset

    if options.titles and not options.analysis:
        raise InputError("--titles names the files of a saved analysis. Give --analysis too.")
    saved = Analysis.load(options.analysis) if options.analysis else Analysis()
    sources = [sys.stdin.buffer if file == "-" else Path(file) for file in options.files]
    names, contents = derive_titles(sources), [load_bytes(source) for source in sources]
    analysis = replace(
        saved,
        files={
            title: replace(read_options, **get_given_flags(options, "reading"))
            for title, read_options in (saved.files or {names[0]: ReadOptions()}).items()
        },
        preparation=replace(saved.preparation, **get_given_flags(options, "preparation")),
        series=getattr(options, "columns", None) or saved.series,
        question={**saved.question, **get_given_flags(options, "question")},
        rows={**saved.rows, **get_given_flags(options, "rows")},
        effects={**saved.effects, **get_given_flags(options, "effects")},
    )
    try:
        matches = analysis.match_files(names, contents, options.titles)
    except AmbiguousMatchError as error:
        raise InputError(f"{error} List them after --titles, in the order of the files.") from None
    table = read_matched_files(matches, contents)
    digests = [hashlib.sha256(contents[match.index]).hexdigest() for match in matches]
    return _Inputs(
        analysis.record_files(matches, digests, table),
        Dataset.from_table(table, analysis.preparation),
        [options.files[match.index] for match in matches],
        ", ".join(digests),
    )


def _print_read_warnings(dataset: Dataset) -> None:
    """Print the overlap of joined files and the reader's warnings to standard error."""
    for note in dataset.assumptions:
        if note.option == "overlap" and not note.warning:
            _print_diagnostic(f"- {note.text}")
    for text in dataset.warnings:
        _print_diagnostic(f"! {text}")


def _validate_output_path(path: Path | None, signature: bytes, description: str) -> None:
    """Raise an `InputError` if `path` is a non-empty file without `signature`.

    Comparing `path` with the input paths would not protect the data, which may arrive through a pipe.
    """
    with _convert_write_errors(path):
        if path is None or not path.is_file():
            return
        with path.open("rb") as file:
            header = file.read(_SIGNATURE_SEARCH_BYTES)
    if header and signature not in header:
        raise InputError(f"'{path}' exists and is not {description}, so it stays. Give another name.")


def _write_file(path: Path, text: str) -> None:
    with _convert_write_errors(path):
        path.write_text(text, encoding="utf-8", errors="replace")


@contextmanager
def _convert_write_errors(path: Path | None) -> Iterator[None]:
    """Convert an `OSError` into an `InputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"'{path}' cannot be written: {error.strerror}. Check the path.") from None


@contextmanager
def _display_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that draws a progress bar if standard error is a terminal. Erase the bar on exit."""

    def overwrite_line(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{text:<40}\r", end="", file=sys.stderr, flush=True)

    try:
        yield lambda fraction: overwrite_line(f"[{'#' * round(30 * fraction):<30}] {fraction:.0%}")
    finally:
        overwrite_line("")


def _print_diagnostic(text: str) -> None:
    print(_sanitize_text(text), file=sys.stderr)


def _sanitize_text(text: str) -> str:
    """Replace control characters, and those that the terminal cannot encode, with question marks.

    Column names come from the input file, and could otherwise inject terminal escape sequences.
    """
    printable = "".join(char if char.isprintable() or char == "\n" else "?" for char in text)
    encoding = sys.stdout.encoding or "utf-8"
    return printable.encode(encoding, errors="replace").decode(encoding)
