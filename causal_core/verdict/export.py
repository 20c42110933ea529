"""The verdict in full, for a terminal or another program."""

import json
from collections.abc import Iterable
from textwrap import fill

from causal_core.verdict.opinions import opinions
from causal_core.verdict.result import Verdict

_LINE_WIDTH = 100


def format_text(verdict: Verdict, sections: Iterable[list[str]] = ()) -> str:
    """Return the answer, the series, the reasons behind each link, any ``sections`` and the methods."""
    descriptions = map(verdict.describe_series, verdict.relevant_diagnoses)
    lines = [*verdict.headlines, *verdict.notes, "", "The series", *_format_items(descriptions)]
    leading_count = len(verdict.leading_findings)
    for index, finding in enumerate(verdict.reported_findings):
        lines += [
            "",
            f"Why: {finding.answer}",
            *_format_items([*finding.reasons, f"Next: {finding.next_step}"]),
        ]
        answers = [
            f"{opinion.method}{' (relied on)' if opinion.relied_on else ''}: {opinion.answer}"
            for opinion in (opinions(verdict, finding) if index < leading_count else ())
        ]
        if answers:
            lines += ["  Each method's own answer", *_format_items(answers)]
    for section in sections:
        lines += ["", *section]
    methods = fill(verdict.methods, _LINE_WIDTH, initial_indent="  ", subsequent_indent="  ")
    return "\n".join([*lines, "", "Methods", methods])


def format_json(verdict: Verdict, **extra_fields: object) -> str:
    """Return `Verdict.to_dict`, with each method's answer on the leading findings."""
    fields = verdict.to_dict()
    for finding, pair in zip(verdict.leading_findings, fields["pairs"], strict=False):
        pair["methods"] = [
            {key: getattr(opinion, key) for key in ("method", "answer", "relied_on", "why")}
            for opinion in opinions(verdict, finding)
        ]
    return json.dumps(fields | extra_fields, indent=2)


def _format_items(sentences: Iterable[str]) -> list[str]:
    return [fill(text, _LINE_WIDTH, initial_indent="  - ", subsequent_indent="    ") for text in sentences]
