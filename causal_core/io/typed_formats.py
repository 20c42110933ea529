"""Read Parquet and Stata files, whose columns have types, after validating their decoded size."""

import io
import re
import warnings

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causal_core.io import limits
from causal_core.io.sources import normalize_frame, translate_library_errors

PARQUET_SIGNATURE = b"PAR1\x15"
# Versions 117 and later start with a tag, and earlier ones with the version and the byte order.
STATA_SIGNATURE_REGEX = re.compile(rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01")
_DELTA_BATCH_ROWS = 256


def read_parquet(content: bytes) -> pd.DataFrame:
    """Read a Parquet file. Nested columns become the constant text "nested"."""
    import pyarrow.parquet as pq  # slow to import

    with translate_library_errors("Parquet file"):
        file = pq.ParquetFile(pa.BufferReader(content))
        metadata = file.metadata
        limits.validate_shape(metadata.num_rows, metadata.num_columns)
        group_sizes = (metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
        limits.validate_byte_count(sum(group_sizes), unpacked=True)
        flat_fields = [field for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        _validate_decoded_size(content, flat_fields)
        flat_names = [field.name for field in flat_fields]
        cells = normalize_frame(
            file.read(flat_names, use_threads=False, use_pandas_metadata=True).to_pandas()
        )
    return cells.assign(**{name: "nested" for name in file.schema_arrow.names if name not in flat_names})


def _validate_decoded_size(content: bytes, fields: list[pa.Field]) -> None:
    """Validate the decoded size of the `fields` of a Parquet file, whose metadata has the encoded size."""
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(pa.BufferReader(content))
    names = {field.name for field in fields}
    columns = [column for column in metadata.schema if column.path in names]
    byte_count = metadata.num_rows * sum(max(column.length, 0) for column in columns)  # fixed-length binary
    text_names = {column.path for column in columns if column.physical_type == "BYTE_ARRAY"}
    chunks = (
        metadata.row_group(group_index).column(column_index)
        for group_index in range(metadata.num_row_groups)
        for column_index in range(metadata.num_columns)
    )
    # Arrow cannot read delta-encoded text as a dictionary, so it is decoded a few rows at a time.
    delta_names = text_names & {
        chunk.path_in_schema for chunk in chunks if any("DELTA" in encoding for encoding in chunk.encodings)
    }
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=list(text_names - delta_names))
    for name in text_names - delta_names:
        for array in file.read([name], use_threads=False).column(0).chunks:
            if pa.types.is_dictionary(array.type):
                byte_count += pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    limits.validate_byte_count(byte_count, unpacked=True)
    for name in delta_names:
        for batch in file.iter_batches(_DELTA_BATCH_ROWS, columns=[name], use_threads=False):
            byte_count += batch.nbytes
            limits.validate_byte_count(byte_count, unpacked=True, is_lower_bound=True)


def read_stata(content: bytes) -> pd.DataFrame:
    """Read a Stata file. A variable with value labels keeps its numbers."""
    with translate_library_errors("Stata file"), warnings.catch_warnings(action="ignore"):
        frame = pd.read_stata(io.BytesIO(content), convert_categoricals=False, preserve_dtypes=False)
        limits.validate_shape(*frame.shape)
        return normalize_frame(frame)
