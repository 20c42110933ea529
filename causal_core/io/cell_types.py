"""Classify the text of a cell. The public patterns are valid both in Python's `re` and in Arrow's RE2."""

import re
import unicodedata
from enum import Enum, auto

# The CSV parser handles these tokens at no extra cost. Rarer ones are matched later by MISSING_PATTERN.
COMMON_MISSING_TOKENS = ("", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "null", "NULL", "None", "#N/A", ".")
MISSING_PATTERN = (
    r"(?i)[-.*?_/–—#…×]*|:(?: [a-z]{1,3})?|x|n[./]?[ad]\.?|[-+]?nan|nat|null|none|nil"
    r"|missing|unknown|unavailable|no ?data|<na>|\\n|m|mm"
    r"|#(?:n/a|div/0!|value!|ref!|num!|name\?|null!)"
)

_EXPONENT = r"(?:[eEdD][+-]?[0-9]+)?"
_THOUSANDS_GROUPING = r"[1-9][0-9]{0,2}(?:[%s '’][0-9]{3})+"
_INDIAN_GROUPING = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
DECIMAL_POINT_PATTERN = (
    rf"[+-]?(?:(?:[0-9]+|{_THOUSANDS_GROUPING % ','}|{_INDIAN_GROUPING})(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}"
)
DECIMAL_COMMA_PATTERN = rf"[+-]?(?:(?:[0-9]+|{_THOUSANDS_GROUPING % '.'})(?:,[0-9]+)?|,[0-9]+){_EXPONENT}"
# Digits with optional accounting parentheses, currency symbol, trailing minus, unit and footnote mark.
FORMATTED_NUMBER_PATTERN = (
    r"(?P<before>\(?[+-]?[$€£¥]? *\(?-?)(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]*[0-9])?" + _EXPONENT + r")"
    r"(?P<after>-?)\)?(?P<unit>(?: ?[%‰°$€£¥a-zA-Zμ千万萬亿億][a-zA-Zμ/]{0,7}[23]?(?:/[a-z]{1,3})?)?)\)?"
    r"(?P<footnote>[*#†]*)"
)

TIME_OF_DAY_PATTERN = (
    r"(?P<hour>[0-9]{1,2})[:.h](?P<minute>[0-9]{2})(?:[:.](?P<second>[0-9]{2}(?:[.,][0-9]+)?))?"
    r" ?(?P<meridiem>(?:[ap]\.?m\.?)?) ?(?P<zone>[a-z]{0,4}) ?(?P<offset>(?:[+-][0-9]{2}(?::?[0-9]{2})?)?)"
)
# One pattern per month, for English, German, French, Spanish, Portuguese, Italian, Dutch and Russian.
MONTH_PREFIXES = (
    "jan|jän|ene|gen|янв",
    "feb|fév|fev|фев",
    "mar|mär|mrz|mrt|maa|мар",
    "apr|avr|abr|апр",
    "may|mai|mag|mei|май|мая",
    "jun|juin|giu|июн",
    "jul|juil|lug|июл",
    "aug|aoû|ago|авг",
    "sep|set|сен",
    "oct|okt|out|ott|окт",
    "nov|ноя",
    "dec|dez|déc|dic|дек",
)
MONTH_SUFFIX_PATTERN = "[a-zéçа-я]*"
# The end of an interval, written as ISO 8601's "start/end" or as "start - end".
INTERVAL_END_PATTERN = (
    r"(?:/[0-9]{4}-[0-9]{2}-[0-9]{2}"
    r"|(?: \([A-Za-z]{3,4}\))? (?:[-–~]|to|bis) "
    r"(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]|[0-9]{1,2}:[0-9]{2})).*"
)
# A character that follows a date's field, such as 年, or the two that it becomes in a wrong code page.
DATE_UNIT_PATTERN = r"[^\x00-\x7f][^0-9 ]?"
MAX_VALUE_LENGTH = 64

_MONTH = rf"(?:{'|'.join(MONTH_PREFIXES)}){MONTH_SUFFIX_PATTERN}"
_DATE_REGEX = re.compile(
    r"(?:[a-z]{3,9},? )?(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}[-/]\d\d?|\d\d?[-/]\d{4}"
    rf"|\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*{_MONTH}[-/., \d]*|{_MONTH}[-/. ]*\d[-/., \dstndrh]*"
    rf"|\d{{4}}{DATE_UNIT_PATTERN} ?\d\d?{DATE_UNIT_PATTERN}(?: ?\d\d?{DATE_UNIT_PATTERN})?"
    r"|\d{4}[- ]?[qmw]\d\d?|q\d[- ]?\d{4}|\d{8}(?=[t :]\d)|\d\d?(?=:\d\d)|\d\d?\.\d\d\.\d\d)"
    r"(?:(?:,? |[t_:])[\d:.,]+ ?(?:[a-z.]{1,4} ?){0,2}(?:[+-][\d:]+| ?\d{4})?)?"
)
_MISSING_REGEX = re.compile(MISSING_PATTERN)
_NUMBER_REGEX = re.compile(rf"{DECIMAL_POINT_PATTERN}|{DECIMAL_COMMA_PATTERN}|[+-]?(?:inf|infinity)")
_FORMATTED_NUMBER_REGEX = re.compile(FORMATTED_NUMBER_PATTERN)


class CellType(Enum):
    """The apparent type of a cell. A QUANTITY is a number with a unit, such as "10cm", and may be a name."""

    MISSING = auto()
    NUMBER = auto()
    QUANTITY = auto()
    DATE = auto()
    TEXT = auto()


NUMERIC_TYPES = (CellType.NUMBER, CellType.QUANTITY)
VALUE_TYPES = (*NUMERIC_TYPES, CellType.DATE)


def classify_cell(cell: str) -> CellType:
    """Classify `cell` by pattern alone, which is accurate enough to locate the table within a file."""
    cell = unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")
    if "/" in cell or " " in cell:
        cell = re.sub(INTERVAL_END_PATTERN, "", cell)
    if len(cell) > MAX_VALUE_LENGTH:
        return CellType.TEXT
    if _NUMBER_REGEX.fullmatch(cell):
        return CellType.NUMBER
    if _MISSING_REGEX.fullmatch(cell):
        return CellType.MISSING
    if _DATE_REGEX.fullmatch(cell):
        return CellType.DATE
    if (match := _FORMATTED_NUMBER_REGEX.fullmatch(cell)) and _NUMBER_REGEX.fullmatch(match["digits"]):
        return CellType.QUANTITY if match["unit"] else CellType.NUMBER
    return CellType.TEXT
