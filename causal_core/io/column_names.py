"""Infer a column's likely role from its name. Callers confirm the role against the column's values."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

from causal_core.io.cell_types import CellType, classify_cell

UNNAMED_PREFIX = "column "
DEFAULT_SERIES_NAME = "value"

_CALENDAR_PART_NAMES = {
    "year": "year yr yy yyyy jahr annee ano anno jaar 年 年份 年度 год",
    "quarter": "quarter qtr quartal trimestre 季度 квартал",
    "month": "month mnth mon mo mm monat mois mes mese maand 月 月份 месяц",
    "week": "week wk woche semaine semana",
    "day": "day dy dd da tag jour dia giorno dag 日 день",
    "yearday": "doy yday jday dayofyear julian julianday",
    "weekday": "weekday dow wday dayofweek",
    "hour": "hour hr hh hhmm stunde heure hora 時 时 小时 час",
    "minute": "minute min mn mi",
    "second": "second sec ss",
}
_CALENDAR_PART_BY_NAME = {
    name: part for part, names in _CALENDAR_PART_NAMES.items() for name in names.split()
}
_DATE_NAME_REGEX = re.compile(
    r".*\b(date|datum|fecha|datetime|timestamp|stamp|epoch|unix|yyyymm\w*|yearmonth|дата|日期|日付|日時|年月日時?|年月)\b.*"
)
_TIME_NAME_REGEX = re.compile(
    r"(?!.* per ).*\b(time|zeit|uhrzeit|temps|tiempo|tempo|tijd"
    r"|timestep|timepoint|elapsed|period|utc|year|время|时间|時間|時刻)\b.*"
    r"|(t|ts|decimal|step|tick|frame|generation|wave|visit|data|years|months|weeks|days|hours|minutes|seconds)"
    r"( \w{1,7})?"
)
_AGE_NAME_REGEX = re.compile(
    r".*\b(age|years?|yrs?|kyrs?|ka|time) ?(\w+ )?(bp|b2k|ago)"
    r"|(.* )?(age|time) (ka|kyr|ma|myr)|(k|k?yr)bp"
)
_TIME_OF_DAY_NAME_REGEX = re.compile(
    r"(local |obs |observation )?(time|zeit|uhrzeit|heure|hora|hour|tijd|clock|время|时间|時間|時刻)"
    r"( ?[a-z]{2,4}t| utc| local)?"
    r"|(.* )?(time of|start|end|begin|from|to|at|utc|gmt|sunrise|sunset|bedtime|wake|timestamp)( .*)?"
)
_DEPTH_NAME_REGEX = re.compile(
    r"(.* )?(depth|tiefe|profondeur|profundidad|mbsf|mcd)( .*)?|z? ?(top|bot|bottom)( c?m)?"
)
_PROMPT_NAME_REGEX = re.compile(r"(beep|prompt|ping)( ?(no|nr|num|number))?")
_ROW_NUMBER_NAME_REGEX = re.compile(
    r"|x 1|n|no|nr|i|id|idx|index|obs|record( (no|number))?|recno|rec|rn|scan|seq|entry id|sample"
    r"|rows?( ?(names?|number|id))?|unnamed 0"
)
_GROUP_NAME_REGEX = re.compile(
    r"(.* )?(site|station|stations|subject|participant|patient|replicate|rep|trial|run|plot|stake|species"
    r"|country|firm|group|unit|individual|animal|sensor|device|ticker|symbol|variable|series"
    r"|id|entity|parameter|metric|channel|tag|topic|indicator)"
    r"( ?(id|no|nr|name|code|number))?"
)
_FLAG_NAME_REGEX = re.compile(
    r"(.* )?(flag|flags|qc|qa|qflag|cd|quality (code|flag))|(qn|qc|flag)( .*)?"
    r"|.*(品質|均質|質量管理|质控|现象|現象なし).*"
)


def make_names_unique(names: Iterable[object]) -> list[str]:
    """Normalise whitespace in `names`, number the duplicates, and name the empty ones by position."""
    unique_names: dict[str, None] = {}  # an ordered set
    for position, raw_name in enumerate(names, 1):
        base_name = " ".join(unicodedata.normalize("NFC", str(raw_name)).split())
        name = base_name = base_name or f"{UNNAMED_PREFIX}{position}"
        occurrence = 1
        while name in unique_names:
            occurrence += 1
            name = f"{base_name} ({occurrence})"
        unique_names[name] = None
    return list(unique_names)


def is_unnamed(name: str) -> bool:
    """Return whether `name` is a placeholder from `make_names_unique`, such as "column 3"."""
    return bool(re.fullmatch(rf"{UNNAMED_PREFIX}\d+", name))


def parse_calendar_part(name: str) -> str | None:
    """Return the calendar part that `name` denotes, such as "month", or None."""
    normalized = _normalize_name(re.sub(r"\(.*\)", "", name)).replace(" ", "")
    return _CALENDAR_PART_BY_NAME.get(
        re.sub(r"^(iso|epi|mmwr)(?=year|week)|(?<=day)(no|nr|number)$", "", normalized)
    )


def is_date_name(name: str) -> bool:
    """Return whether `name` denotes a date or a timestamp."""
    return bool(_DATE_NAME_REGEX.fullmatch(_normalize_name(name)))


def is_time_name(name: str) -> bool:
    """Return whether `name` denotes a date, an age, a calendar part or any other measure of time."""
    return (
        is_date_name(name)
        or is_age_name(name)
        or parse_calendar_part(name) is not None
        or bool(_TIME_NAME_REGEX.fullmatch(_normalize_name(name)))
    )


def is_age_name(name: str) -> bool:
    """Return whether `name` denotes time before the present, such as the age of an ice core."""
    return bool(_AGE_NAME_REGEX.fullmatch(_normalize_name(name)))


def mentions_age(name: str) -> bool:
    """Return whether `name` has the word "age", which counts forward for an animal and back for a core."""
    return "age" in _normalize_name(name).split()


def is_depth_name(name: str) -> bool:
    """Return whether `name` denotes a depth, which in a sediment or ice core increases with age."""
    return bool(_DEPTH_NAME_REGEX.fullmatch(_normalize_name(name)))


def is_time_of_day_name(name: str) -> bool:
    """Return whether `name` denotes a clock reading, such as "Start", as opposed to a duration."""
    return bool(_TIME_OF_DAY_NAME_REGEX.fullmatch(_normalize_name(re.sub(r"\(.*\)", "", name))))


def is_utc_name(name: str) -> bool:
    """Return whether `name` states that its times are in UTC, and adds no offset."""
    return not {"utc", "gmt"}.isdisjoint(_normalize_name(name).split()) and not re.search(r"[-+−] ?\d", name)


def is_timezone_name(name: str) -> bool:
    """Return whether `name` denotes each row's time zone or UTC offset."""
    return bool(re.fullmatch(r"(tz|time ?zone|utc offset)( (cd|code))?", _normalize_name(name)))


def is_prompt_name(name: str) -> bool:
    """Return whether `name` denotes the number of a prompt within a day of a diary study."""
    return bool(_PROMPT_NAME_REGEX.fullmatch(_normalize_name(name)))


def is_quality_name(name: str) -> bool:
    """Return whether `name` denotes a flag if its cells are words. A numeric "quality" is a score."""
    return _normalize_name(name) == "quality" or is_flag_name(name)


def is_row_number_name(name: str) -> bool:
    """Return whether `name` is usual for row numbers. R renames an empty first header cell to "X"."""
    return is_unnamed(name) or name == "X" or bool(_ROW_NUMBER_NAME_REGEX.fullmatch(_normalize_name(name)))


def is_group_name(name: str) -> bool:
    """Return whether `name` denotes a group identifier, such as a site, subject or sensor."""
    return bool(_GROUP_NAME_REGEX.fullmatch(_normalize_name(name)))


def is_flag_name(name: str, column_names: Iterable[str] = ()) -> bool:
    """Return whether `name` denotes a quality flag.

    "ozone quality" does only if "ozone" is in `column_names`, so "sleep quality" alone remains a series.
    """
    normalized = _normalize_name(name)
    if _FLAG_NAME_REGEX.fullmatch(normalized):
        return True
    match = re.fullmatch(r"(?:(.+) )?(?:q|quality|qualitat|kvalitet|status|качество)(?: (.+))?", normalized)
    subject = match and (match[1] or match[2])
    other_names = (_normalize_name(re.sub(r"\(.*\)", "", other)) for other in column_names if other != name)
    return bool(subject and subject in other_names)


def extract_time_label(name: str) -> str | None:
    """Return the year or date in a column name such as "2005", "X2005" or "2005 [YR2005]", or None."""
    if match := re.fullmatch(
        r"(?:[XYF]|FY ?)?((?:1[6-9]|2[01])\d\d)(?:\.0| ?\[.*\]| ?[*年pr])?", name.strip()
    ):
        return match[1]
    return name if name[:1].isalnum() and classify_cell(name) is CellType.DATE else None


def is_time_header(names: Sequence[str]) -> bool:
    """Return whether `names` are three or more dates, or monotonic years with a regular step."""
    labels = [label for name in names if (label := extract_time_label(name))]
    if len(labels) < max(len(names), 3):
        return False
    if not all(label.isdigit() for label in labels):
        return not any(re.fullmatch(r"\d+(:\d\d)*", label) for label in labels)
    steps = [int(later) - int(earlier) for earlier, later in pairwise(labels)]
    modal_step = max(steps, key=steps.count)
    return (
        modal_step in (1, -1, 2, 5, 10)
        and steps.count(modal_step) > len(steps) / 2
        and all(step * modal_step > 0 for step in steps)
    )


@lru_cache(maxsize=4096)
def _normalize_name(name: str) -> str:
    """Split `name` into lower-case words without accents: "SiteID" and "site_id" become "site id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:80])
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return " ".join(re.findall(r"[^\W_]+", unaccented.lower()))
