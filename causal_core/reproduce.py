"""Write the reproduction of both papers to a directory."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextlib import suppress
from pathlib import Path

import pandas as pd
from plotly.offline import get_plotlyjs

from causal_core.io.options import validate_choice
from causal_core.preprocessing.export import export_csv
from causal_core.reporting.papers_report import PLOTLY_SCRIPT_NAME, render_index_page
from causal_core.studies.papers import ENTRIES
from causal_core.studies.papers.entry import DEFAULT_RUNS
from causal_core.studies.papers.grading import Result
from causal_core.validation import InputError

_UPLOAD_KEYS = [key for key, entry in ENTRIES.items() if entry.upload]
_INDEX_NAME = "index.html"
_COMPARISON_NAME = "comparison.csv"
_MANIFEST_NAME = ".whodrives-reproduce.json"  # maps each file that was written to its SHA-256 digest


def reproduce(
    output_directory: str | os.PathLike[str],
    *,
    only: Iterable[str] | None = None,
    runs: int = DEFAULT_RUNS,
    data: Mapping[str, pd.DataFrame] | None = None,
    protected: Iterable[str | os.PathLike[str]] = (),
    executor: Executor | None = None,
    log: Callable[[str], object] | None = None,
) -> Path:
    """Compute the papers' entries, and write their numbers, the comparisons and an index page.

    Parameters
    ----------
    output_directory : path-like
        Created if it does not exist. Only unmodified files of an earlier reproduction are overwritten.
    only : iterable of str, optional
        The keys of the entries, such as "ccm-4" and "timino-2". By default, all.
    runs : int
        The number of datasets that a simulated TiMINo experiment generates.
    data : mapping of str to DataFrame, optional
        The tables of the entries whose data cannot be redistributed, by key. An entry that lacks its
        table is listed, but not run.
    protected : iterable of path-like
        The files that ``data`` was read from. They are not overwritten even if a reproduction wrote them.
    executor : concurrent.futures.Executor, optional
        Runs the computation. By default, this machine's cores.
    log : callable, optional
        Called with a status line after each entry.

    Returns
    -------
    Path
        The index page.

    Raises
    ------
    InputError
        If an argument is invalid, or if any other file has the name of an output. Both are checked before
        the computation starts.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as directory:
    ...     reproduce(directory, only=["ccm-5"], log=print).name
    ccm-5: Our results beside the paper's: 3 agree.
    'index.html'
    """
    keys = list(only or ENTRIES)
    data = data or {}
    for key in data:
        validate_choice("An entry that takes data", key, _UPLOAD_KEYS)
    for key in keys:
        validate_choice("An entry", key, ENTRIES)
    replications = {
        key: ENTRIES[key].create_replication(runs=runs, data=data.get(key))
        for key in keys
        if key in data or key not in _UPLOAD_KEYS
    }

    writer = _OutputWriter(Path(output_directory), [Path(path) for path in protected])
    csv_names = [f"{key}.csv" for key in replications]
    if replications:
        csv_names.append(_COMPARISON_NAME)
    for name in (*csv_names, PLOTLY_SCRIPT_NAME, _INDEX_NAME):
        writer.validate_target(name)

    writer.write_file(PLOTLY_SCRIPT_NAME, get_plotlyjs().encode())
    results: dict[str, Result | None] = dict.fromkeys(keys)
    comparisons = {}
    for key in results:
        if key in replications:
            result = results[key] = replications[key].compute_result(executor)
            writer.write_file(f"{key}.csv", export_csv(result.numbers))
            comparisons[key] = result.comparison()
            status = result.headline
        else:
            status = f"Not run. Give its data with --data {key} FILE."
        if log:
            log(f"{key}: {status}")
    if comparisons:
        writer.write_file(_COMPARISON_NAME, export_csv(pd.concat(comparisons, names=["Entry"]).droplevel(1)))
    return writer.write_file(_INDEX_NAME, render_index_page(results, runs).encode())


class _OutputWriter:
    """Writes files to a directory, and overwrites only those that match its manifest."""

    def __init__(self, directory: Path, protected_paths: list[Path]) -> None:
        self._directory = directory
        self._protected_paths = protected_paths
        self._digests: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):  # a missing or invalid manifest lists no files
            self._digests = dict(json.loads((directory / _MANIFEST_NAME).read_bytes()))

    def validate_target(self, name: str) -> None:
        """Raise `InputError` if writing ``name`` would overwrite an input or an unrecognised file."""
        path = self._directory / name
        if not os.path.lexists(path):
            return
        with suppress(OSError):  # an unreadable file cannot be matched against the manifest
            if any(protected.exists() and path.samefile(protected) for protected in self._protected_paths):
                raise InputError(f"The results would replace your data, {path}. Give another folder.")
            is_regular_file = path.is_file() and not path.is_symlink()
            if is_regular_file and _compute_digest(path.read_bytes()) == self._digests.get(name):
                return
        raise InputError(
            f"The results would replace {path}, which is not an unchanged file of an earlier reproduction. "
            "Move it away, or give another folder."
        )

    def write_file(self, name: str, content: bytes) -> Path:
        """Write ``content`` to ``name``, record its digest in the manifest, and return its path."""
        self.validate_target(name)  # the directory may have changed during the computation
        self._digests[name] = _compute_digest(content)
        self._replace_file(name, content)
        self._replace_file(_MANIFEST_NAME, json.dumps(self._digests).encode())
        return self._directory / name

    def _replace_file(self, name: str, content: bytes) -> None:
        path = self._directory / name
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)  # unlink first, so that other hard links keep their content
            path.write_bytes(content)
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Give another folder.") from None


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
