"""Match input files to the files of a saved analysis, by content, name and columns. Order is no evidence."""

import hashlib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypedDict

from causal_core.formatting import format_count, quote_values
from causal_core.io.column_names import make_names_unique
from causal_core.io.options import Note, ReadOptions, validate_choice
from causal_core.io.reader import read_table
from causal_core.validation import InputError

_COPY_SUFFIX_PATTERN = re.compile(r" ?\(\d+\)$")  # as a browser appends to a repeated download
_WORD_PATTERN = re.compile(r"[^\W\d_]+")
# The read options that reach a file's columns. The others may refer to columns that the file lacks.
_PARSING_OPTIONS = (
    *("member", "sheet", "encoding", "separator", "table", "header_line", "footer_lines"),
    *("unfold", "decimal", "date_order"),
)


class Fingerprint(TypedDict, total=False):
    """The SHA-256 digest and the column names by which a file is recognized under another name."""

    sha256: str
    columns: list[str]


@dataclass(frozen=True)
class FileMatch:
    """The role of one input file in an analysis.

    Attributes
    ----------
    index : int
        The index of the file in the input.
    name : str
        The file's own name, without extensions.
    title : str
        Its title in the analysis, which qualifies series names in a join.
    options : ReadOptions
    evidence : str or None
        The basis of the match, as a phrase. None if no match was necessary.
    notes : tuple of Note
        Warnings about saved options that were removed from `options`.
    """

    index: int
    name: str
    title: str
    options: ReadOptions
    evidence: str | None = None
    notes: tuple[Note, ...] = ()


class AmbiguousMatchError(InputError):
    """The evidence does not determine each file's title, and the result depends on it.

    Parameters
    ----------
    message : str
    titles : sequence of str or None
        The title of each input file, or None where it is undetermined.
    """

    def __init__(self, message: str, titles: Sequence[str | None] = ()) -> None:
        super().__init__(message)
        self.titles = titles


def match_files(
    names: Sequence[str],
    contents: Sequence[Any],
    saved_files: Mapping[str, ReadOptions],
    fingerprints: Mapping[str, Fingerprint],
    series_names: Collection[str],
    titles: Sequence[str] | None = None,
) -> list[FileMatch]:
    """Return a match for each input file, in the order of `saved_files`.

    Parameters
    ----------
    names, contents : sequence
        The distinct name of each input file, and its bytes or table.
    saved_files, fingerprints : mapping
        The read options and, if known, the fingerprint of each title. The options of a single title apply
        to any number of files.
    series_names : collection of str
        The series names to which the analysis may refer.
    titles : sequence of str, optional
        The title of each input file, which overrides the evidence.

    Raises
    ------
    AmbiguousMatchError
        If several assignments fit the evidence, and they differ in read options or in a referenced series.
    """
    if len(saved_files) > 1 and len(names) != len(saved_files):
        raise InputError(
            f"The analysis is of {format_count(len(saved_files), 'file')}: "
            f"{quote_values(saved_files, max_count=9)}. Give as many."
        )
    if titles is not None:
        return _match_explicitly(names, saved_files, titles)
    if len(saved_files) <= 1:
        options = next(iter(saved_files.values()), ReadOptions())
        titles = list(saved_files) if len(saved_files) == len(names) else names
        return [FileMatch(index, names[index], title, options) for index, title in enumerate(titles)]

    matcher = _Matcher(names, saved_files)
    matcher.match_identity(contents, fingerprints)

    @cache
    def read_columns(index: int, title: str) -> set[str]:
        options = {name: getattr(saved_files[title], name) for name in _PARSING_OPTIONS}
        try:
            return set(read_table(contents[index], **options).columns)
        except InputError:
            return set()

    def has_saved_columns(index: int, title: str) -> bool:
        expected = fingerprints.get(title, {}).get("columns") or saved_files[title].list_referenced_columns()
        return not matcher.resembles_other_title(index, title) and read_columns(index, title) >= set(expected)

    def is_title_referenced(title: str) -> bool:
        qualified_names = {name for name in series_names if name == title or name.startswith(f"{title} ")}
        return any(
            all(name not in read_columns(index, title) for index in range(len(names)))
            for name in qualified_names
        )

    open_titles = matcher.list_open_titles()
    has_equal_options = all(saved_files[title] == saved_files[open_titles[0]] for title in open_titles)
    if has_equal_options and not any(map(is_title_referenced, open_titles)):
        matcher.keep_own_names()
    matcher.match_remainder()
    matcher.match_unique("matching columns", has_saved_columns)
    matcher.match_remainder()
    return matcher.collect_matches()


def is_same_input(
    names: Sequence[str],
    contents: Sequence[Any],
    saved_files: Mapping[str, ReadOptions],
    fingerprints: Mapping[str, Fingerprint],
) -> bool:
    """Return whether the input files are `saved_files`, judged by content and name alone."""
    matcher = _Matcher(names, saved_files)
    matcher.match_identity(contents, fingerprints)
    return len(names) == len(saved_files) and not matcher.list_open_titles()


def describe_matches(matches: Sequence[FileMatch]) -> str | None:
    """Report which file took each title, or return None if every file has its own name as its title."""
    phrases = [
        f"{quote_values([match.name])} as {quote_values([match.title])} ({match.evidence})"
        for match in matches
        if match.evidence and match.name != match.title
    ]
    return f"The analysis reads {', '.join(phrases)}." if phrases else None


class _Matcher:
    """A partial assignment of files to titles, which each kind of evidence extends."""

    def __init__(self, names: Sequence[str], saved_files: Mapping[str, ReadOptions]) -> None:
        self._names, self._saved_files = names, saved_files
        self._matches: dict[str, FileMatch] = {}  # by saved title

    def list_open_titles(self) -> list[str]:
        return [title for title in self._saved_files if title not in self._matches]

    def match_identity(self, contents: Sequence[Any], fingerprints: Mapping[str, Fingerprint]) -> None:
        """Match by digest, then by whole names, then by the words that distinguish the titles."""
        if fingerprints:
            digests = [
                hashlib.sha256(item).hexdigest() if isinstance(item, bytes) else "" for item in contents
            ]
            self.match_unique(
                "same content",
                lambda index, title: digests[index] == fingerprints.get(title, {}).get("sha256"),
            )
        # Whole names count only if all agree: "export 2" may be the second file of one month and the first of
        # the next.
        self._match_all_names(str)
        self._match_all_names(lambda name: _COPY_SUFFIX_PATTERN.sub("", name).casefold())
        self.match_unique("similar name", self._has_similar_name)

    def resembles_other_title(self, index: int, title: str) -> bool:
        """Return whether a file's name suggests another title than `title`, as a second copy's would."""
        return any(self._has_similar_name(index, other) for other in self._saved_files if other != title)

    def match_unique(self, evidence: str, is_candidate: Callable[[int, str], bool]) -> None:
        """Repeatedly match each title to its only candidate, unless another title has only that one too."""
        while True:
            sole_candidates, open_indices = {}, self._list_open_indices()
            for title in self.list_open_titles():
                candidates = [index for index in open_indices if is_candidate(index, title)]
                if len(candidates) == 1:
                    sole_candidates[title] = candidates[0]
            claimed = list(sole_candidates.values())
            unique = {title: index for title, index in sole_candidates.items() if claimed.count(index) == 1}
            if not unique:
                return
            for title, index in unique.items():
                self._matches[title] = FileMatch(
                    index, self._names[index], title, self._saved_files[title], evidence
                )

    def match_remainder(self) -> None:
        """Match the last open title to the last open file."""
        if len(self.list_open_titles()) == 1:
            self.match_unique(
                "the only file left", lambda index, title: not self.resembles_other_title(index, title)
            )

    def keep_own_names(self) -> None:
        """Give each open file its own name as its title. The open titles must be interchangeable."""
        for title, index in zip(self.list_open_titles(), self._list_open_indices(), strict=True):
            taken_titles = [match.title for match in self._matches.values()]
            own_title = make_names_unique([*taken_titles, self._names[index]])[-1]
            self._matches[title] = FileMatch(index, self._names[index], own_title, self._saved_files[title])

    def collect_matches(self) -> list[FileMatch]:
        """Return the matches in the saved order, or raise `AmbiguousMatchError` if a title is open."""
        if open_titles := self.list_open_titles():
            open_names = [self._names[index] for index in self._list_open_indices()]
            titles_by_index = {match.index: title for title, match in self._matches.items()}
            raise AmbiguousMatchError(
                f"The analysis is of {quote_values(open_titles, max_count=9)}, and nothing shows which of "
                f"{quote_values(open_names, max_count=9)} is which. Give each file its title.",
                [titles_by_index.get(index) for index in range(len(self._names))],
            )
        return [self._matches[title] for title in self._saved_files]

    def _list_open_indices(self) -> list[int]:
        matched_indices = {match.index for match in self._matches.values()}
        return [index for index in range(len(self._names)) if index not in matched_indices]

    def _has_similar_name(self, index: int, title: str) -> bool:
        """Return whether a file's name has all the words that distinguish `title`, and there are some."""
        shared_words = set.intersection(*map(_extract_words, self._saved_files))
        return set() < _extract_words(title) - shared_words <= _extract_words(self._names[index])

    def _match_all_names(self, normalize: Callable[[str], str]) -> None:
        open_names = [normalize(self._names[index]) for index in self._list_open_indices()]
        if sorted(open_names) == sorted(map(normalize, self.list_open_titles())):
            self.match_unique(
                "same name", lambda index, title: normalize(self._names[index]) == normalize(title)
            )


def _match_explicitly(
    names: Sequence[str], saved_files: Mapping[str, ReadOptions], titles: Sequence[str]
) -> list[FileMatch]:
    for title in titles:
        validate_choice("A file's title", title, saved_files)
    if len(titles) != len(names) or len(set(titles)) != len(titles):
        raise InputError(f"Give each file one title, and use each of {quote_values(saved_files)} once.")
    indices = {title: index for index, title in enumerate(titles)}
    return [
        FileMatch(indices[title], names[indices[title]], title, options, "your choice")
        for title, options in saved_files.items()
    ]


def _extract_words(name: str) -> set[str]:
    """Return the runs of letters in `name`. Digits are dates and counters as often as identifiers."""
    return set(_WORD_PATTERN.findall(name.casefold()))
