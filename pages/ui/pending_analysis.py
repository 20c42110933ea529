"""A saved analysis that was uploaded, and waits in the tab's state until all its files have arrived."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from causal_core.analysis import Analysis
from causal_core.file_matching import AmbiguousMatchError, describe_matches, is_same_input
from causal_core.io.reader import derive_titles
from pages.ui import session, user_data
from pages.ui.loaded_data import InputFile, join_titles

# Tab state: the files' digest and a saved analysis whose verdict settings the Verdict page has to apply.
PENDING_QUESTION_KEY = "pending_question"
_PENDING_ANALYSIS_KEY = "pending_analysis"


@dataclass(frozen=True)
class PendingAnalysis:
    """A saved analysis and the files that it has received.

    Attributes
    ----------
    analysis : Analysis
    files : tuple of InputFile
    titles : sequence of str or None
        Each file's title, or None where the user has to choose it. Empty unless the match is ambiguous.
    """

    analysis: Analysis
    files: tuple[InputFile, ...] = ()
    titles: Sequence[str | None] = ()

    @property
    def missing_count(self) -> int:
        """The number of files that have yet to arrive."""
        return max(len(self.analysis.files), 1) - len(self.files)

    @property
    def nbytes(self) -> int:
        """The size of the received files."""
        return sum(len(file.content) for file in self.files)


def get_pending_analysis() -> PendingAnalysis | None:
    """Return the analysis that waits for files, if any."""
    return session.get_tab_state().get(_PENDING_ANALYSIS_KEY)


def discard_analysis() -> None:
    """Discard the pending analysis and its files."""
    session.get_tab_state().pop(_PENDING_ANALYSIS_KEY, None)


def receive_analysis(analysis: Analysis, files: Sequence[InputFile]) -> None:
    """Apply `analysis` to `files`. Without files, it waits, unless it was saved from the open table."""
    _store_pending(PendingAnalysis(analysis))
    if not files and not user_data.is_table_missing():
        open_files = user_data.get_loaded_data().files
        contents = [file.content for file in open_files]
        if is_same_input(derive_titles(open_files), contents, analysis.files, analysis.fingerprints):
            files = open_files
    receive_files(files)


def receive_files(files: Sequence[InputFile], titles: Sequence[str] | None = None) -> None:
    """Add `files` to the pending analysis, and apply it if none is missing.

    `files` replace the earlier ones if they are a complete set. If they are rejected, the analysis keeps
    waiting. `titles` resolves an ambiguous match.
    """
    if (pending := get_pending_analysis()) is None:
        return
    analysis = pending.analysis
    if len(files) < len(analysis.files) and not pending.titles:
        files = [*(file for file in pending.files if file not in files), *files]
    received = PendingAnalysis(analysis, tuple(files))
    if received.missing_count > 0:
        _store_pending(received)
        return

    def complete_analysis() -> None:
        loaded = user_data.get_loaded_data()
        discard_analysis()
        session.get_tab_state()[PENDING_QUESTION_KEY] = loaded.digest, analysis
        sentences = [f"The analysis was applied to {loaded.title}.", describe_matches(matches)]
        user_data.store_confirmation(" ".join(filter(None, sentences)))

    with user_data.capture_input_errors(join_titles(files)):
        try:
            matches = analysis.match_files(derive_titles(files), [file.content for file in files], titles)
        except AmbiguousMatchError as error:
            _store_pending(replace(received, titles=error.titles))
        else:
            user_data.load_matched_files(files, matches, analysis.preparation, on_success=complete_analysis)


def _store_pending(pending: PendingAnalysis) -> None:
    session.get_tab_state()[_PENDING_ANALYSIS_KEY] = pending
