"""Parse a block's rows with pandas, and reject rows whose cells would shift into the wrong column."""

import io
import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from causal_core.io.cell_types import COMMON_MISSING_TOKENS, VALUE_TYPES, CellType, classify_cell
from causal_core.io.layout.blocks import Block
from causal_core.io.layout.fixed_width import find_column_spans, split_by_position
from causal_core.io.layout.lines import COMMENT_PATTERN, Lines
from causal_core.io.limits import validate_shape
from causal_core.io.options import ReadOptions
from causal_core.io.values.labels import has_colliding_labels
from causal_core.validation import InputError

_CHUNK_CELLS = 500_000


def parse_block(
    lines: Lines,
    block: Block,
    width: int,
    decimal_mark: str | None,
    options: ReadOptions,
    label_indices: Collection[int],
) -> pd.DataFrame:
    """Parse `block` into `width` columns. A column that holds only plain numbers gets a numeric dtype.

    The columns at `label_indices` remain text if two of their labels spell the same number.
    """
    buffer = io.BytesIO(lines.text[: lines.offsets[block.end]])  # no copy if the block ends the text
    buffer.seek(lines.offsets[block.start])
    cells = _parse_buffer(buffer, lines, block, width, decimal_mark, options, label_indices)
    has_short_rows = lines.is_space_separated and cells[width - 1].isna().any()
    if has_short_rows and (filled_text := _fill_empty_cells(lines, block)):
        cells = _parse_buffer(
            io.BytesIO(filled_text), lines, block, width, decimal_mark, options, label_indices
        )
    for index in label_indices:
        cells[index] = _convert_labels(cells[index], decimal_mark)
    return cells


def _convert_labels(column: pd.Series, decimal_mark: str | None) -> ExtensionArray | np.ndarray:
    """Convert labels to numbers if all are plain numbers and none collide, and otherwise to text."""
    codes, uniques = pd.factorize(column, use_na_sentinel=False)
    texts = pd.Series(uniques).astype("str")
    has_foreign_mark = decimal_mark == "comma" and texts.str.contains("[.,]").any()
    if not (has_foreign_mark or has_colliding_labels(texts)):
        with suppress(ValueError):  # some labels are not numbers
            return pd.to_numeric(texts).to_numpy()[codes]
    return texts.array.take(codes)


def _parse_buffer(
    buffer: io.BytesIO,
    lines: Lines,
    block: Block,
    width: int,
    decimal_mark: str | None,
    options: ReadOptions,
    label_indices: Collection[int],
) -> pd.DataFrame:
    """Parse the rows of `block` from the current position of `buffer`, with text at `label_indices`."""
    first_row_width = len(lines[block.start].split(None if lines.is_space_separated else lines.separator))
    validate_shape(block.line_count, max(width, first_row_width))
    # The extra columns absorb trailing separators, and expose rows that are too long.
    column_indices = range(max(width, first_row_width) + 1)
    if lines.is_comment[block.start : block.end].any():
        buffer = io.BytesIO(re.sub(f"\n{COMMENT_PATTERN}.*".encode(), b"\n", buffer.read()))
    # skipinitialspace costs a quarter of the parsing time, so it is set only if the first rows are padded or
    # the text has quotes. Later padding is stripped anyway, but before a quote it would disable the quoting.
    is_padded = lines.text.find(f"{lines.separator} ".encode(), 0, lines.offsets[block.start] + 100_000) >= 0
    user_words = {word.lower() for word in options.words}
    missing_tokens = [token for token in COMMON_MISSING_TOKENS if token.lower() not in user_words]
    # Missing-value tokens do not apply to text columns, where "NA" can be Namibia.
    text_indices = {
        index for index, column_type in enumerate(block.schema.column_types) if column_type is CellType.TEXT
    }
    start_offset = buffer.tell()

    def read_chunks(dtype: dict[int, str] | None) -> pd.DataFrame:
        buffer.seek(start_offset)
        with pd.read_csv(
            buffer,
            sep=r"\s+" if lines.is_space_separated else lines.separator,
            names=column_indices,
            index_col=False,
            decimal="," if decimal_mark == "comma" else ".",
            keep_default_na=False,
            na_values={index: [""] if index in text_indices else missing_tokens for index in column_indices},
            dtype=dtype,
            skipinitialspace=is_padded or b'"' in lines.text,
            skip_blank_lines=options.blank_lines == "skip",
            low_memory=False,
            chunksize=max(_CHUNK_CELLS // len(column_indices), 10_000),
        ) as chunks:
            return pd.concat(chunks, ignore_index=True)

    try:
        cells = read_chunks(dict.fromkeys(label_indices, "str") or None)
        # Explicit dtypes are slow, and needed only if pandas parsed labels as numbers or booleans.
        if any(cells[index].dtype != "str" for index in text_indices):
            cells = read_chunks(dict.fromkeys([*text_indices, *label_indices], "str"))
    except UnicodeError:
        raise InputError("The file mixes encodings. Save it again as UTF-8, or set encoding.") from None
    except (ValueError, OverflowError) as error:
        match = re.search(r"in line (\d+)", str(error))
        cause = f"Line {block.start + int(match[1]):,} has too many cells" if match else "A cell does not end"
        raise InputError(f"{cause}. Look for a stray separator or quotation mark.") from None
    if (is_too_long := cells.iloc[:, width:].notna().to_numpy().any(axis=1)).any():
        raise InputError(
            f"Data row {is_too_long.argmax() + 1:,} has more cells than the {width} of the rows above. "
            "Look there for a stray separator."
        )
    return cells.iloc[:, :width]


def _fill_empty_cells(lines: Lines, block: Block) -> bytes | None:
    """Return the text of a space-separated `block` with "NA" in its empty cells, or None if it has none.

    An empty cell between spaces would otherwise shift the following cells one column to the left.
    """
    column_types = block.schema.column_types
    min_width = max(index for index, column_type in enumerate(column_types) if column_type in VALUE_TYPES) + 1
    texts = [lines[line] for line in range(block.start, block.end)]
    short_rows = [
        index
        for index, text in enumerate(texts)
        if len(text.split()) < min_width
        and lines.has_number[block.start + index]
        and any(classify_cell(word) in VALUE_TYPES for word in text.split())
    ]
    spans = find_column_spans(texts[:: len(texts) // 200 + 1], block.schema)
    for index in short_rows:
        cells = split_by_position(texts[index], spans) if spans and "  " in texts[index] else []
        if cells and not any(" " in cell for cell in cells):
            texts[index] = " ".join(cell or "NA" for cell in cells)
        elif index < len(texts) - 1:  # the last line may be truncated
            raise InputError(
                f"Line {block.start + index + 1:,} has {len(texts[index].split())} of {min_width} cells, and "
                "spaces do not show which is empty. Write NA in the empty cells, or save the table as CSV."
            )
    return "\n".join(texts).encode() if short_rows else None
