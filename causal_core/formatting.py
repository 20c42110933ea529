"""Format numbers, names and durations for sentences."""

from collections.abc import Iterable


def format_lags(lags: tuple[int, ...]) -> str:
    """Format lags as "lag 1" or "lags 1, 2", with a typographic minus sign."""
    noun = "lag" if len(lags) == 1 else "lags"
    return f"{noun} {', '.join(map(str, lags))}".replace("-", "−")


def join_phrases(phrases: list[str]) -> str:
    """Join phrases as "a, b and c"."""
    if len(phrases) <= 1:
        return "".join(phrases)
    return f"{', '.join(phrases[:-1])} and {phrases[-1]}"


def format_names(names: Iterable[str]) -> str:
    """Quote and join names as "'a', 'b' and 'c'"."""
    return join_phrases([f"'{name}'" for name in names])


def format_count(count: int, noun: str) -> str:
    """Format `count` with the singular or plural of `noun`, as in "1 row" and "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quote_values(values: Iterable[object], *, max_count: int = 4) -> str:
    """Quote the first `max_count` of `values`, each truncated to 40 characters, and count the rest."""
    texts = [str(value) for value in values]
    quoted = ", ".join(repr(text if len(text) <= 40 else f"{text[:39]}…") for text in texts[:max_count])
    return f"{quoted} and {len(texts) - max_count:,} more" if len(texts) > max_count else quoted
