"""Immutable records of input files and of the dataset that was read from them."""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import PurePath

import pandas as pd

from causal_core.analysis import Analysis, build_fingerprints
from causal_core.io.options import ReadOptions
from causal_core.preprocessing.dataset import Dataset
from causal_core.preprocessing.examples import Example

PASTED_TITLE = "Pasted table"
generate_table_id = partial(secrets.token_hex, 4)


@dataclass(frozen=True)
class InputFile:
    """A file in memory.

    Attributes
    ----------
    title : str
        The file name, or the title of an example or of pasted text.
    content : bytes
        The raw content.
    example : Example or None
        The metadata, if the file is an example.
    is_own : bool
        Whether the user supplied the file. False for data bundled with the application.
    """

    title: str
    content: bytes
    example: Example | None = None
    is_own: bool = True

    @property
    def name(self) -> PurePath:
        """The title as a path, the attribute by which `derive_titles` identifies a file object."""
        return PurePath(self.title)


@dataclass(frozen=True)
class LoadedData:
    """Input files and the dataset that was read from them.

    Attributes
    ----------
    files : tuple of InputFile
        The files, which are joined on time if there are several.
    read_options : mapping of str to ReadOptions
        Each file's options, by its unique title within the analysis.
    data : Dataset
        The table and its preparation.
    digest : str
        A hash of the files' contents.
    is_default : bool
        Whether the data is an unmodified example or command-line file, which any session can load.
    key_before_join : str or None
        If the data was made by `join_previous_data`, the `key` of the data that was open before.
    table_id : str
        Distinguishes this table from every other that was loaded, and is unchanged by its options.
    """

    files: tuple[InputFile, ...]
    read_options: Mapping[str, ReadOptions]
    data: Dataset
    digest: str
    is_default: bool = False
    key_before_join: str | None = None
    table_id: str = field(default_factory=generate_table_id)

    @property
    def file(self) -> InputFile:
        """The first file."""
        return self.files[0]

    @property
    def title(self) -> str:
        """The joined titles of the files."""
        return join_titles(self.files)

    @property
    def frame(self) -> pd.DataFrame:
        """The prepared series."""
        return self.data.frame

    @cached_property
    def analysis(self) -> Analysis:
        """The read options and the preparation, in the form that can be saved."""
        fingerprints = build_fingerprints(self.digest.split(", "), self.data.table)
        return Analysis(files=self.read_options, preparation=self.data.preparation, fingerprints=fingerprints)

    @property
    def namespace(self) -> str:
        """The prefix of the widget keys that belong to these files."""
        return f"data{hashlib.sha256(self.digest.encode()).hexdigest()[:12]}"

    @cached_property
    def key(self) -> str:
        """A cache key that depends on the files, the read options and the preparation."""
        return hashlib.sha256(ascii((self.digest, self.analysis)).encode()).hexdigest()

    @cached_property
    def nbytes(self) -> int:
        """The estimated memory use, at eight bytes per cell and per index entry."""
        frames = [self.frame, *(table.frame for table in (self.data.table, *self.data.table.parts))]
        file_bytes = sum(len(file.content) for file in self.files)
        return file_bytes + sum(8 * (frame.size + len(frame)) for frame in frames)

    def generate_code(self) -> str:
        """Return Python code that defines ``table`` and ``frame``."""
        imports = "import causal_core as cc\n"
        source_expressions = []
        for file in self.files:
            if file.example:
                imports += "from causal_core.preprocessing.examples import EXAMPLES\n"
                source_expressions.append(f"EXAMPLES[{file.title!r}].content()")
            elif file.is_own and file.title != PASTED_TITLE:
                source_expressions.append(repr(file.title))
            else:  # The content is not on disk, so the code embeds it.
                source_expressions.append(repr(file.content.decode(errors="replace").rstrip("\n") + "\n"))
        return f"{imports}\n{self.analysis.generate_frame_code(source_expressions)}"


def compute_digest(files: Sequence[InputFile]) -> str:
    """Return the SHA-256 hashes of the files' contents, as one string."""
    return ", ".join(hashlib.sha256(file.content).hexdigest() for file in files)


def join_titles(files: Sequence[InputFile]) -> str:
    """Return a display title for files that are loaded together."""
    return " + ".join(file.title for file in files)
