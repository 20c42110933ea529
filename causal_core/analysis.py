"""A saved analysis: the options that lead from data files to a verdict, as JSON and as Python code."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from causal_core.analysis_migration import migrate_read_options
from causal_core.effect_requests import EFFECTS_SCHEMA, generate_request_code
from causal_core.file_matching import FileMatch, Fingerprint, describe_matches, match_files
from causal_core.formatting import quote_values
from causal_core.io.join import JOIN_OPTIONS
from causal_core.io.options import Note, ReadOptions, validate_choice
from causal_core.io.reader import derive_titles, read_sources
from causal_core.io.result import Table
from causal_core.io.sources import Source, convert_to_pandas, load_bytes
from causal_core.option_schema import collect_overrides, normalize_section, parse_options
from causal_core.parallel import ProgressCallback
from causal_core.preprocessing.columns import coerce_frame
from causal_core.preprocessing.dataset import Dataset
from causal_core.preprocessing.prepare import Preparation
from causal_core.preprocessing.row_selection import select_rows
from causal_core.validation import InputError
from causal_core.verdict.check import check
from causal_core.verdict.result import Verdict

FORMAT_NAME = "whodrives analysis"
# Version 2 adds "fingerprints". An analysis without them is written as version 1, which every release opens.
FORMAT_VERSIONS = (1, 2)
_MAX_FILE_BYTES = 2**20

# The notation of the schemas is defined in causal_core.option_schema.
_NUMBER = int | float
_DOCUMENT_SCHEMA = {
    "format": str,
    "version": int,
    "files": dict,
    "preparation": dict,
    "series": [str],
    "question": dict,
    "rows": dict,
    "effects": dict,
    "fingerprints": dict,
}
_FINGERPRINT_SCHEMA = {"sha256": str, "columns": [str], "unapplied": [str]}
_QUESTION_SCHEMA = {
    "target": str,
    "external": [str],
    "forbid": [(str, str)],
    "max_lag": int,
    "alpha": _NUMBER,
    "seed": int,
    "trend": int,
    "seasons": [_NUMBER],
    "adjust": [str],
}
_ROWS_SCHEMA = {
    "months": [int],
    "start": str | _NUMBER,
    "end": str | _NUMBER,
    "where": [(str, str, str | _NUMBER)],
}


class _PartFingerprint(Fingerprint, total=False):
    """A fingerprint, with the read options of the join that did not apply to its file."""

    unapplied: list[str]


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """Every option that leads from files to a verdict. It holds no data.

    Attributes
    ----------
    files : mapping of str to ReadOptions
        The title of each file, and its options of `read_table`.
    preparation : Preparation
        The options of `prepare`.
    series : sequence of str
        The series to check. By default, all.
    question : mapping
        The options of `check`.
    rows : mapping
        The options of `select_rows`, whose result is the ``when`` of `check`.
    effects : mapping
        The further results that the command and the report give, by the names of the command's flags.
    fingerprints : mapping of str to mapping
        For each title of a join, the ``sha256`` and the ``columns`` of the file that had it, and any
        options that were ``unapplied`` to it.

    Raises
    ------
    InputError
        If an option is unknown or has the wrong type. Values are stored as JSON types, so every instance
        can be saved and loaded again.

    Examples
    --------
    >>> Analysis.load(Analysis(question={"target": "flow"}).to_json()).question
    {'target': 'flow'}
    """

    files: Mapping[str, ReadOptions] = field(default_factory=dict)
    preparation: Preparation = field(default_factory=Preparation)
    series: Sequence[str] = ()
    question: Mapping[str, Any] = field(default_factory=dict)
    rows: Mapping[str, Any] = field(default_factory=dict)
    effects: Mapping[str, Any] = field(default_factory=dict)
    fingerprints: Mapping[str, _PartFingerprint] = field(default_factory=dict, compare=False)
    # The read options as a version 1 file stored them. They stay if `replace` changes `files`.
    _version_1_options: Sequence[ReadOptions] = field(default=(), compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.files, Mapping):
            raise InputError("files has to be a mapping of each title to its read options.")
        series = normalize_section("The analysis", {"series": self.series}, _DOCUMENT_SCHEMA)
        normalized = {
            "files": {
                str(title): parse_options("The reading", options, ReadOptions)
                for title, options in self.files.items()
            },
            "preparation": parse_options("The preparation", self.preparation, Preparation),
            "series": tuple(series.get("series", ())),
            "question": normalize_section("The question", self.question, _QUESTION_SCHEMA),
            "rows": normalize_section("The choice of rows", self.rows, _ROWS_SCHEMA),
            "effects": normalize_section("The choice of effects", self.effects, EFFECTS_SCHEMA),
            "fingerprints": {
                title: normalize_section("A fingerprint", fingerprint, _FINGERPRINT_SCHEMA)
                for title, fingerprint in self.fingerprints.items()
            },
        }
        for name, value in normalized.items():
            object.__setattr__(self, name, value)

    @classmethod
    def load(cls, source: Source) -> Analysis:
        """Load a saved analysis from a path, bytes or JSON text."""
        document = _parse_document(load_bytes(source))
        analysis = cls(**{key: value for key, value in document.items() if key not in ("format", "version")})
        if document["version"] == 1:
            return replace(analysis, _version_1_options=tuple(analysis.files.values()))
        return analysis

    def to_json(self) -> str:
        """Serialize the options that differ from their defaults."""
        sections = {
            "files": {title: collect_overrides(options) for title, options in self.files.items()},
            "preparation": collect_overrides(self.preparation),
            "series": self.series,
            "question": self.question,
            "rows": self.rows,
            "effects": self.effects,
            "fingerprints": self.fingerprints,
        }
        header = {"format": FORMAT_NAME, "version": 2 if self.fingerprints else 1}
        document = header | {key: section for key, section in sections.items() if section}
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"

    def match_files(
        self, names: Sequence[str], contents: Sequence[Any], titles: Sequence[str] | None = None
    ) -> list[FileMatch]:
        """Assign a title and read options to each file. See `causal_core.file_matching.match_files`."""
        options = [collect_overrides(self.preparation), self.series, self.question, self.rows, self.effects]
        series_names = set(_iterate_strings(options))
        matches = match_files(names, contents, self.files, self.fingerprints, series_names, titles)
        return migrate_read_options(matches, contents, self._version_1_options)

    def record_files(self, matches: Sequence[FileMatch], digests: Sequence[str], table: Table) -> Analysis:
        """Return a copy with the titles, options and fingerprints of the files that gave `table`."""
        files = {match.title: match.options for match in matches}
        return replace(self, files=files, fingerprints=build_fingerprints(digests, table))

    def open(self, source: Any) -> Dataset:
        """Read and prepare a file, a list of files in any order, or a dict of each title to its file."""
        titles = list(map(str, source)) if isinstance(source, Mapping) else None
        if isinstance(source, Mapping):
            source = list(source.values())
        sources = list(source) if isinstance(source, list | tuple) else [source]
        contents = [_load_content(item) for item in sources]
        if len(self.files) > 1:
            matches = self.match_files(derive_titles(sources), contents, titles)
        else:
            matches = self.match_files(titles or derive_titles(sources), contents)
        return Dataset.from_table(read_matched_files(matches, contents), self.preparation)

    def run(
        self, source: Any, *, executor: Executor | None = None, progress: ProgressCallback | None = None
    ) -> Verdict:
        """Read, prepare and check the files that `open` accepts. A `Dataset` is checked as it is."""
        dataset = source if isinstance(source, Dataset) else self.open(source)
        return self.check(dataset.frame, dataset.categories, executor=executor, progress=progress)

    def check(
        self,
        frame: pd.DataFrame,
        categories: pd.DataFrame | None = None,
        *,
        executor: Executor | None = None,
        progress: ProgressCallback | None = None,
        news: Callable[[str], object] | None = None,
        reuse: Verdict | None = None,
    ) -> Verdict:
        """Check series that are already prepared.

        `categories` is passed to :func:`causal_core.select_rows`, and the keyword arguments to
        :func:`causal_core.check`.
        """
        frame = coerce_frame(frame).rename(columns=str)
        for name in self.series:
            validate_choice("A column", name, frame.columns)
        when = select_rows(frame, categories=categories, **self.rows) if self.rows else None
        if self.series:
            frame = frame[list(dict.fromkeys(self.series))]
        return check(
            frame, when=when, executor=executor, progress=progress, news=news, reuse=reuse, **self.question
        )

    def generate_frame_code(self, sources: Sequence[str]) -> str:
        """Return Python code that defines ``table`` and ``frame``, given an expression for each file."""
        first_options, *other_options = self.files.values()
        overrides = collect_overrides(first_options)
        if not other_options:
            lines = [f"table = {format_call('cc.read_table', sources[0], **overrides)}"]
        else:
            if any(options != first_options for options in other_options):
                sources = [
                    self._format_read_call(title, source)
                    for title, source in zip(self.files, sources, strict=True)
                ]
                overrides = {name: value for name, value in overrides.items() if name in JOIN_OPTIONS}
            entries = [f"    {title!r}: {source}," for title, source in zip(self.files, sources, strict=True)]
            lines = [
                "files = {",
                *entries,
                "}",
                f"table = {format_call('cc.read_table', 'files', **overrides)}",
            ]
        steps = collect_overrides(self.preparation)
        prepared = format_call("cc.prepare", "table", **steps) if steps else "table"
        lines.append(f"frame = {prepared}.frame")
        return "\n".join(lines) + "\n"

    def generate_verdict_code(self, *, from_file: bool) -> str:
        """Return Python code that computes and prints the verdict on ``frame``.

        `from_file` tells whether the preceding code also defines ``table``. Series names appear only as
        string literals, so they cannot inject code.
        """
        lines = []
        check_arguments = [f"frame[{list(self.series)!r}]" if self.series else "frame"]
        if self.rows:
            selection_arguments = ["frame"]
            if from_file and "where" in self.rows and self.preparation.resample is None:
                selection_arguments.append("categories=table.categories")
            lines.append(f"when = {format_call('cc.select_rows', *selection_arguments, **self.rows)}")
            check_arguments.append("when=when")
        lines.append(f"verdict = {format_call('cc.check', *check_arguments, **self.question)}")
        lines.append("print(verdict, verdict.links, verdict.methods, sep='\\n')")
        lines += generate_request_code(self.effects, self.question, has_rows=bool(self.rows))
        return "\n".join(lines) + "\n"

    def _format_read_call(self, title: str, source: str) -> str:
        """Format the call that reads one file of a join, without what applies only to the other files."""
        options, fingerprint = self.files[title], self.fingerprints.get(title, {})
        if columns := fingerprint.get("columns"):
            options = options.restrict_to_columns(columns)
        unapplied = fingerprint.get("unapplied", ())
        overrides = {
            name: value for name, value in collect_overrides(options).items() if name not in unapplied
        }
        return format_call("cc.read_table", source, **overrides)


def read_matched_files(matches: Sequence[FileMatch], contents: Sequence[Any]) -> Table:
    """Read and join `contents` in the order of `matches`, and add the notes of the matching."""
    files = [(match.title, match.options) for match in matches]
    table = read_sources([contents[match.index] for match in matches], files)
    notes = [note for match in matches for note in match.notes]
    if description := describe_matches(matches):
        notes.insert(0, Note("overlap", description))
    return replace(table, assumed=(*notes, *table.assumed))


def build_fingerprints(digests: Sequence[str], table: Table) -> dict[str, _PartFingerprint]:
    """Return the fingerprint of each file that was joined into `table`. A single file needs none."""
    fingerprints: dict[str, _PartFingerprint] = {}
    for part, digest in zip(table.parts, digests, strict=bool(table.parts)):
        fingerprints[part.title] = {"sha256": digest, "columns": list(part.columns)}
        if part.unapplied:
            fingerprints[part.title]["unapplied"] = list(part.unapplied)
    return fingerprints


def is_analysis_file(content: bytes) -> bool:
    """Return whether `content` appears to be a saved analysis, without parsing it."""
    return (
        len(content) <= _MAX_FILE_BYTES
        and content[:20].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
        and f'"{FORMAT_NAME}"'.encode() in content
    )


def format_call(function: str, /, *expressions: str, **options: Any) -> str:
    """Format a Python call. `expressions` are inserted as code, and `options` as keyword literals."""
    arguments = [*expressions, *(f"{name}={value!r}" for name, value in options.items())]
    return f"{function}({', '.join(arguments)})"


def _load_content(source: Any) -> Table | pd.DataFrame | bytes:
    """Load `source` into memory, so that it can be read more than once."""
    if isinstance(source, Table):
        return source
    frame = convert_to_pandas(source)
    return load_bytes(source) if frame is None else frame


def _iterate_strings(value: Any) -> Iterator[str]:
    """Yield every string among the values of nested mappings and sequences."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Iterable):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _iterate_strings(item)


def _parse_document(content: bytes) -> dict[str, Any]:
    """Parse a saved analysis, and validate its format, its version and its top-level keys."""
    try:
        document = json.loads(content) if is_analysis_file(content) else None
    except (ValueError, RecursionError) as error:
        raise InputError(f"The analysis is not valid JSON: {error}. Correct it, or save it again.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT_NAME:
        raise InputError("The file is not a saved analysis. Save one on the Verdict page.")
    if (version := document.get("version")) not in FORMAT_VERSIONS:
        raise InputError(f"The analysis has version {quote_values([version])}. Upgrade WhoDrives.")
    try:
        return normalize_section("The analysis", document, _DOCUMENT_SCHEMA)
    except RecursionError:
        raise InputError("The analysis is nested too deeply. Save it again.") from None
