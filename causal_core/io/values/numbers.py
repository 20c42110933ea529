"""Convert text columns to numbers: decimal marks, thousands separators, suffixes and words."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causal_core.arrays import FloatArray
from causal_core.formatting import format_count, quote_values
from causal_core.io.cell_types import (
    COMMON_MISSING_TOKENS,
    DECIMAL_COMMA_PATTERN,
    DECIMAL_POINT_PATTERN,
    FORMATTED_NUMBER_PATTERN,
    MAX_VALUE_LENGTH,
    MISSING_PATTERN,
)
from causal_core.io.column_names import is_quality_name
from causal_core.io.options import AmbiguousInputError, Note, ReadOptions
from causal_core.io.time.dates import is_date_like
from causal_core.io.time_index import DETECTION_LIMITS_ATTR
from causal_core.io.values.labels import has_colliding_labels, is_label_name, is_zero_padded_unevenly
from causal_core.io.values.suffixes import SuffixRule, infer_suffix_rule
from causal_core.validation import InputError

_NUMBER_PATTERNS = {"point": DECIMAL_POINT_PATTERN, "comma": DECIMAL_COMMA_PATTERN}
_TRUE_WORDS = ("true", "on", "yes", "open", "wahr", "ja", "oui", "vrai", "sí", "да", "是")
_FALSE_WORDS = ("false", "off", "no", "closed", "falsch", "nein", "non", "faux", "нет", "否")
_BOOLEAN_WORDS = dict.fromkeys(_TRUE_WORDS, 1.0) | dict.fromkeys(_FALSE_WORDS, 0.0)
_WORDS_IN_TEXT_COLUMNS = _BOOLEAN_WORDS | {"y": 1.0, "n": 0.0, "t": 1.0, "f": 0.0}
_WORDS_IN_NON_NEGATIVE_COLUMNS = _BOOLEAN_WORDS | dict.fromkeys(["dry", "calm", "trace", "tr", "t"], 0.0)
_ACCOUNTING_ZERO_PATTERN = r"^([$€£¥] *[-–]|[-–] *[$€£¥])$"
_LIMIT_PATTERNS = {"below": r"^(?:<=?|≤) *", "above": r"^(?:>=?|≥) *"}
_SAMPLE_CELLS = 500
_MAX_DISTINCT_SUFFIXES = 30  # a column with more holds words, not units


@dataclass
class _Conversion:
    """The cells of all columns that were reinterpreted in one way."""

    examples: dict[str, None] = field(default_factory=dict)  # an ordered set
    columns: list[str] = field(default_factory=list)
    cell_count: int = 0


class _ConversionLog:
    """Collect reinterpreted cells, so that each kind of conversion gives one note for all columns."""

    def __init__(self) -> None:
        self._conversions: dict[Note, _Conversion] = {}
        self.detection_limits: dict[str, dict[str, list[float]]] = {}

    def record(self, template: Note, column_name: str, examples: Iterable[str], cell_count: int) -> None:
        """Record cells of one column. The text of `template` has "{}" in place of the examples."""
        if cell_count:
            conversion = self._conversions.setdefault(template, _Conversion())
            conversion.examples |= dict.fromkeys(examples)
            conversion.columns.append(column_name)
            conversion.cell_count += int(cell_count)

    def build_notes(self) -> list[Note]:
        """Return a note for each template, with its examples, cell count and columns."""
        notes = []
        for template, conversion in self._conversions.items():
            action = template.text.replace("{}", quote_values(conversion.examples, max_count=6))
            columns = quote_values(conversion.columns, max_count=6)
            text = f"{action}: {format_count(conversion.cell_count, 'cell')} in {columns}."
            notes.append(Note(template.option, text, template.warning))
        return notes


def detect_decimal_mark(cells: Iterable[str]) -> str | None:
    """Return "point" or "comma" by a majority of the unambiguous `cells`, or None for a tie.

    "1,234" is ambiguous, whereas "1,23" and "0,234" are not.
    """
    point_count = comma_count = 0
    for cell in cells:
        if "." not in cell and "," not in cell:  # an integer is valid with either mark
            continue
        text = cell.strip().replace("−", "-").replace("\xa0", " ")[:MAX_VALUE_LENGTH]
        if match := re.fullmatch(FORMATTED_NUMBER_PATTERN, text):
            if re.fullmatch(DECIMAL_POINT_PATTERN, match["digits"]):
                point_count += 1
            if re.fullmatch(DECIMAL_COMMA_PATTERN, match["digits"]):
                comma_count += 1
    if point_count == comma_count:
        return None
    return "point" if point_count > comma_count else "comma"


def build_decimal_mark_error(example: str) -> AmbiguousInputError:
    """Build the error for an `example` whose mark is either a decimal mark or a thousands separator."""
    return AmbiguousInputError(
        f"The mark in {quote_values([example])} can stand for decimals or for thousands, and no other number "
        "settles it. Set decimal to 'point' or 'comma'.",
        {"Decimals follow a point": {"decimal": "point"}, "Decimals follow a comma": {"decimal": "comma"}},
    )


def convert_columns(
    cells: pd.DataFrame, file_decimal_mark: str | None, options: ReadOptions, notes: list[Note]
) -> pd.DataFrame:
    """Convert each numeric column of `cells` to floats, and each other column but dates to stripped text.

    A column's decimal mark is `options.decimal`, or else the one detected in it, or else `file_decimal_mark`.
    """
    columns, log = {}, _ConversionLog()
    for name, column in cells.items():
        if column.dtype.kind == "M":
            columns[name] = column
            continue
        is_text = _must_remain_text(column, options)
        values = None if is_text else _convert_to_floats(column, file_decimal_mark, options, log)
        if values is None:
            columns[name] = column.astype("str").str.strip()
            continue
        if (is_infinite := np.isinf(values)).any():
            values = np.where(is_infinite, np.nan, values)
            log.record(
                Note("words", "Read {} as missing", warning=True), str(name), ["inf"], is_infinite.sum()
            )
        columns[name] = pd.Series(values, index=cells.index, copy=False)
    notes += log.build_notes()
    converted = pd.DataFrame(columns, copy=False)
    if log.detection_limits:
        converted.attrs[DETECTION_LIMITS_ATTR] = log.detection_limits
    return converted


def _must_remain_text(column: pd.Series, options: ReadOptions) -> bool:
    """Return whether `column` holds labels that would collide as numbers, or flags such as Y and N."""
    name = str(column.name)
    if column.dtype != "str" or name in options.keep:
        return False
    if is_quality_name(name) and column.dropna().head(_SAMPLE_CELLS).str.strip().str.isalpha().all():
        return bool(column.count()) and not any(
            word.lower() in column.str.lower().array for word in options.words
        )
    if is_label_name(name, options) or is_zero_padded_unevenly(column.head(_SAMPLE_CELLS).dropna()):
        return has_colliding_labels(column)
    return False


def _convert_to_floats(
    column: pd.Series, file_decimal_mark: str | None, options: ReadOptions, log: _ConversionLog
) -> FloatArray | None:
    """Convert `column` to floats, or return None if it is not numeric."""
    if column.dtype.kind in "fiub":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    # A sample identifies a long column of labels or dates, which avoids parsing all of it.
    if column.dtype == "str" and len(column) > 4 * _SAMPLE_CELLS:
        present = column.dropna() if column.hasnans else column
        sample = present.iloc[:: len(present) // _SAMPLE_CELLS + 1]
        if _convert_to_floats(sample, file_decimal_mark or "point", options, _ConversionLog()) is None:
            return None
    values, is_text = np.full(len(column), np.nan), column.notna().to_numpy()
    if column.dtype == object:  # the CSV parser has already converted the chunks that hold only numbers
        is_text = np.array([isinstance(cell, str | bool) for cell in column.to_numpy()], dtype=bool)
        values[~is_text] = column[~is_text].to_numpy(dtype=np.float64)
    codes, texts = pd.factorize(column[is_text].astype("str").str.strip())
    if len(texts) == 0:
        return values
    sample = texts[:: len(texts) // 100 + 1]
    if is_date_like(pd.Series(sample)) and np.isnan(values).all():
        return None
    decimal_mark = options.decimal or detect_decimal_mark(sample) or file_decimal_mark
    text_values = _convert_distinct_texts(
        str(column.name), texts, np.bincount(codes), values[~np.isnan(values)], decimal_mark, options, log
    )
    if text_values is None:
        return None
    values[is_text] = text_values[codes]
    return values


def _convert_distinct_texts(
    column_name: str,
    texts: pd.Index,
    frequencies: np.ndarray,
    parsed_numbers: FloatArray,
    decimal_mark: str | None,
    options: ReadOptions,
    log: _ConversionLog,
) -> FloatArray | None:
    """Return the value of each distinct text in a column, or None if the column is not numeric.

    Parameters
    ----------
    column_name : str
    texts : Index of shape (text_count,)
    frequencies : ndarray of shape (text_count,)
        The number of cells with each text.
    parsed_numbers : ndarray
        The column's other cells, which the CSV parser has already converted.
    decimal_mark : {"point", "comma", None}
    options : ReadOptions
    log : _ConversionLog
    """
    normalized = pc.replace_substring(pc.utf8_normalize(pa.array(texts, pa.large_string()), "NFKC"), "−", "-")
    lowercase = pc.utf8_lower(normalized)
    user_values, is_user_word = _look_up_words(
        lowercase, {word.lower(): value for word, value in options.words.items()}
    )
    numbers, suffixes, has_currency = _parse_formatted_numbers(normalized, decimal_mark or "point")
    numbers[is_user_word] = np.nan
    suffix_rule = _apply_suffixes(numbers, suffixes, frequencies, parsed_numbers, options.suffixes)
    is_number = ~np.isnan(numbers)
    all_numbers = np.concatenate([parsed_numbers, numbers[is_number]])

    word_values, _ = _look_up_words(lowercase, _select_known_words(all_numbers, has_currency=has_currency))
    word_values[_match_pattern(normalized, _ACCOUNTING_ZERO_PATTERN)] = 0
    # A value beyond a detection limit is read as that limit. In a column without numbers it is a label.
    limits = _parse_detection_limits(normalized, decimal_mark or "point") if len(all_numbers) else {}
    is_censored = np.zeros(len(texts), dtype=bool)
    for side_limits in limits.values():
        side_limits[is_user_word] = np.nan
        word_values = np.where(np.isnan(side_limits), word_values, side_limits)
        is_censored |= ~np.isnan(side_limits)
    word_values[is_user_word] = user_values[is_user_word]
    is_missing_token = _match_pattern(normalized, f"^(?:{MISSING_PATTERN})$")
    is_unknown = ~is_number & np.isnan(word_values) & ~is_user_word & ~is_missing_token
    unknown_count = frequencies[is_unknown].sum()
    if len(all_numbers):
        # A numeric column can be mostly one word, such as "offline", but has more distinct numbers.
        is_mostly_unknown = unknown_count >= frequencies[is_number].sum() + len(parsed_numbers)
        if is_mostly_unknown and is_unknown.sum() >= len(np.unique(all_numbers)):
            return None
    elif is_unknown.any() or not np.isnan(word_values).all():
        has_several_levels = len(np.unique(word_values[~np.isnan(word_values)])) > 1
        if not has_several_levels or (unknown_count > frequencies.sum() / 10 and not is_user_word.any()):
            return None
    if decimal_mark is None and (ambiguous := texts[is_number & _match_pattern(normalized, ",")]).size:
        raise build_decimal_mark_error(ambiguous[0])
    if (is_unknown & _match_pattern(normalized, "\n")).any():
        raise InputError(
            f"A stray quotation mark in {quote_values([column_name])} swallows several rows. Remove it."
        )

    if suffix_rule:
        has_suffix = is_number & (suffixes != "")
        examples = texts[has_suffix][np.unique(suffixes[has_suffix], return_index=True)[1]]
        template = Note("suffixes", f"{suffix_rule.description} {{}}", suffix_rule.warning)
        log.record(template, column_name, examples, frequencies[has_suffix].sum())
    if is_censored.any():
        log.detection_limits[column_name] = {
            side: np.unique(values[~np.isnan(values)]).tolist() for side, values in limits.items()
        }
        template = Note("words", "Read {} as censored at that detection limit", warning=True)
        log.record(template, column_name, texts[is_censored][:100], frequencies[is_censored].sum())
    is_word = (~is_number & ~is_censored & ~texts.isin(COMMON_MISSING_TOKENS)) | is_user_word
    for value in np.unique(word_values[is_word]):
        has_value = is_word & (np.isnan(word_values) if np.isnan(value) else word_values == value)
        meaning = "missing" if np.isnan(value) else f"{value:g}"
        template = Note("words", f"Read {{}} as {meaning}", warning=True)
        log.record(template, column_name, texts[has_value][:100], frequencies[has_value].sum())
    return np.where(is_number, numbers, word_values)


def _parse_detection_limits(texts: pa.Array, decimal_mark: str) -> dict[str, FloatArray]:
    """Return, for "below" and "above", the limit in each text such as "<4", and NaN for the other texts."""
    limits = {}
    for side, pattern in _LIMIT_PATTERNS.items():
        has_sign = _match_pattern(texts, pattern)
        limits[side] = np.full(len(texts), np.nan)
        digits = pc.replace_substring_regex(texts.filter(has_sign), pattern, "")
        limits[side][has_sign] = _parse_plain_numbers(digits, decimal_mark)
    return limits


def _select_known_words(numbers: FloatArray, *, has_currency: bool) -> dict[str, float]:
    """Return the words that have a value in a column with these `numbers`."""
    if len(numbers) == 0:
        words = _WORDS_IN_TEXT_COLUMNS
    elif numbers.min() < 0:
        words = _BOOLEAN_WORDS
    else:
        words = _WORDS_IN_NON_NEGATIVE_COLUMNS
    return words | {"-": 0.0} if has_currency or _is_zero_omitted(numbers) else words


def _is_zero_omitted(numbers: FloatArray) -> bool:
    """Return whether rounded `numbers` come within one rounding step of zero but never equal it."""
    magnitudes = np.unique(np.abs(numbers))
    if len(magnitudes) <= 3:
        return False
    return 0 < magnitudes[0] < 1.5 * np.diff(magnitudes[:4]).max() < 2 * np.diff(magnitudes).min()


def _apply_suffixes(
    numbers: FloatArray, suffixes: np.ndarray, frequencies: np.ndarray, parsed_numbers: FloatArray, mode: str
) -> SuffixRule | None:
    """Scale `numbers` in place by their `suffixes`, and return any rule applied. `mode` is that option."""
    is_number = ~np.isnan(numbers)
    distinct_suffixes = pd.unique(suffixes[is_number])
    if not any(distinct_suffixes):
        return None
    if len(distinct_suffixes) > _MAX_DISTINCT_SUFFIXES or mode == "missing":
        numbers[suffixes != ""] = np.nan
        return None
    if mode == "drop":
        return SuffixRule({}, "Dropped what follows the digits in")
    masks = {suffix: is_number & (suffixes == suffix) for suffix in distinct_suffixes}
    numbers_by_suffix = {suffix: numbers[mask].repeat(frequencies[mask]) for suffix, mask in masks.items()}
    numbers_by_suffix[""] = np.concatenate([parsed_numbers, numbers_by_suffix.get("", [])])
    rule = infer_suffix_rule(numbers_by_suffix)
    for suffix, factor in rule.factors.items():
        numbers[masks[suffix]] *= factor
    return rule


def _parse_formatted_numbers(texts: pa.Array, decimal_mark: str) -> tuple[FloatArray, np.ndarray, bool]:
    """Return each text's unscaled number or NaN, each text's suffix, and whether any has a currency.

    If there are several currency symbols, each is part of the suffix.
    """
    numbers, suffixes = _parse_plain_numbers(texts, decimal_mark), np.full(len(texts), "", dtype=object)
    is_unparsed = np.isnan(numbers)
    fields = pc.extract_regex(texts.filter(is_unparsed), f"^{FORMATTED_NUMBER_PATTERN}$").flatten()
    before, digits, after, unit, footnote = (text.fill_null("") for text in fields)
    is_negative = _match_pattern(before, "[-(]") | _match_pattern(after, "-")
    numbers[is_unparsed] = _parse_plain_numbers(digits, decimal_mark) * np.where(is_negative, -1, 1)
    currency = pc.replace_substring_regex(before, "[^$€£¥]", "").to_numpy(zero_copy_only=False)
    unit, footnote = unit.to_numpy(zero_copy_only=False), footnote.to_numpy(zero_copy_only=False)
    currencies = set(currency) - {""}
    suffixes[is_unparsed] = unit + footnote + (currency if len(currencies) > 1 else "")
    return numbers, suffixes, bool(currencies)


def _parse_plain_numbers(texts: pa.Array, decimal_mark: str) -> FloatArray:
    """Parse the texts that are a number with no prefix or suffix, and return NaN for the others."""
    is_valid = _match_pattern(texts, f"^(?:{_NUMBER_PATTERNS[decimal_mark]})$")
    digits = pc.replace_substring(texts.filter(is_valid), "." if decimal_mark == "comma" else ",", "")
    digits = pc.replace_substring(digits, ",", ".")
    if _match_pattern(digits, "[+ '’dD]").any():
        digits = pc.replace_substring_regex(pc.replace_substring_regex(digits, "[+ '’]", ""), "[dD]", "e")
    values = np.full(len(texts), np.nan)
    values[is_valid] = pc.cast(digits, pa.float64()).to_numpy(zero_copy_only=False)
    return values


def _match_pattern(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def _look_up_words(texts: pa.Array, words: Mapping[str, float | None]) -> tuple[FloatArray, np.ndarray]:
    """Return the value of each text in `words` or NaN, and whether each text is a key of `words`."""
    indices = pc.index_in(texts, pa.array(list(words), pa.large_string())).fill_null(-1).to_numpy()
    return np.array([*words.values(), np.nan], dtype=float)[indices], indices >= 0
