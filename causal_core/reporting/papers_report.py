"""The HTML page of the papers' reproduction. It links only to files in its own directory."""

from collections.abc import Iterable, Mapping
from html import escape
from itertools import count

import plotly.io as pio

from causal_core.reporting.paper_panels import render_panel
from causal_core.studies.papers import PAPERS
from causal_core.studies.papers.entry import Entry
from causal_core.studies.papers.grading import MATCH_DESCRIPTIONS, Result
from causal_core.studies.papers.panels import Panel
from causal_core.studies.papers.symbols import find_symbols

PLOTLY_SCRIPT_NAME = "plotly.min.js"
_PAGE_STYLE = """
body {font: 16px/1.5 system-ui, sans-serif; max-width: 78rem; margin: 2rem auto; padding: 0 1rem}
section {border-top: 1px solid #ccd; margin-top: 2rem}
.row {display: grid; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)); gap: 1rem}
figure {margin: 0} figcaption {font-weight: 600} small {color: #565b66}
"""
# The colors suit light and dark themes. On a narrow screen, the cells of a row are stacked.
_TABLE_STYLE = """
.comparison {width: 100%; border-collapse: collapse; font-size: 0.9rem; overflow-wrap: anywhere}
.comparison :is(th, td) {text-align: left; vertical-align: top; padding: 0.3rem 0.75rem 0.3rem 0}
.comparison tr {border-bottom: 1px solid #8884}
.comparison td:first-child {font-weight: 600}
.match {padding: 0.1rem 0.4rem; border-radius: 0.3rem; white-space: nowrap; background: #8883}
.match.agrees {background: #21c35444}
.match.close {background: #ffbd4555}
.match.differs {background: #ff4b4b44}
@media (max-width: 640px) {
  .comparison thead, .comparison td:empty {display: none}
  .comparison tr {display: block; padding: 0.4rem 0}
  .comparison td {display: block; padding: 0.05rem 0}
  .comparison td + td::before {content: attr(data-column) ": "; opacity: 0.65}
}
"""


def render_comparison_table(result: Result, *, graded: bool = True) -> str:
    """Render the published and reproduced values of ``result`` as an HTML table.

    If ``graded``, the table has a column of match badges, and a legend for them.
    """
    table = result.comparison().map(escape)
    legend = ""
    if graded:
        table["Match"] = table["Match"].map(_render_badge)
        entries = [f"{_render_badge(match)} {escape(text)}." for match, text in MATCH_DESCRIPTIONS.items()]
        legend = f'<p style="margin: 0.6rem 0 0"><small>{" ".join(entries)}</small></p>'
    else:
        table = table.drop(columns="Match")
    header = "".join(f"<th>{column}</th>" for column in table)
    body = ""
    for _, row in table.iterrows():
        cells = "".join(f"<td data-column={column!r}>{text}</td>" for column, text in row.items())
        body += f"<tr>{cells}</tr>"
    return (
        f"<style>{_TABLE_STYLE}</style>"
        f'<table class="comparison"><thead><tr>{header}</tr></thead>{body}</table>{legend}'
    )


def render_index_page(results: Mapping[str, Result | None], runs: int) -> str:
    """Render a table of contents and a section for each entry.

    Parameters
    ----------
    results : mapping
        The result of each entry by key, or None if its data was not supplied.
    runs : int
        The number of data sets in each simulated experiment.
    """
    contents, sections = [], []
    for paper, entries in PAPERS.items():
        if included := [entry for entry in entries if entry.key in results]:
            links = _render_list(_render_contents_link(entry, results[entry.key]) for entry in included)
            contents.append(f"<h2>{escape(paper)}</h2>{links}")
            sections += [_render_section(entry, results[entry.key]) for entry in included]
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>WhoDrives: the two papers</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<style>{_PAGE_STYLE}</style><script src="{PLOTLY_SCRIPT_NAME}"></script>'
        "<h1>The two papers, reproduced</h1>"
        f"<p>Computed by WhoDrives, with {runs} data sets for each simulated experiment.</p>"
        f"{''.join(contents + sections)}</html>"
    )


def _render_badge(match: str) -> str:
    return f'<span class="match {match}">{match}</span>'


def _render_list(html_items: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{item}</li>" for item in html_items) + "</ul>"


def _render_contents_link(entry: Entry, result: Result | None) -> str:
    outcome = result.headline if result else "Not run: it needs data that cannot ship."
    return f'<a href="#{entry.key}">{escape(entry.label)}: {escape(entry.title)}</a>. {escape(outcome)}'


def _render_section(entry: Entry, result: Result | None) -> str:
    """Render the claim, figures, comparison table, remarks and symbol definitions of ``entry``."""
    parts = [
        f"<h2>{escape(entry.label)}: {escape(entry.title)}</h2>",
        f"<p><b>The paper's claim.</b> {escape(entry.claim)}</p>",
    ]
    texts = [entry.claim, *entry.notes, *entry.differences]
    if entry.upload:
        usage = "" if result else f" To run it, add <code>--data {entry.key} FILE</code> to the command."
        parts.append(f"<p>This entry runs on a file of yours. {escape(entry.upload.source_note)}{usage}</p>")
    if result:
        figure_numbers = count(1)
        for row in result.panel_rows:
            figures = [_render_figure(panel, f"{entry.key}_{next(figure_numbers)}") for panel in row]
            parts.append(f'<div class="row">{"".join(figures)}</div>')
        texts += list(result.comparison().to_numpy().ravel())
        parts.append(render_comparison_table(result))
        parts.append(f'<p><a href="{entry.key}.csv">The numbers, as CSV</a></p>')
    for heading, notes in entry.remarks.items():
        parts.append(f"<h3>{heading}</h3>{_render_list(map(escape, notes))}")
    symbols = find_symbols(*texts, panel_rows=result.panel_rows if result else ())
    definitions = " · ".join(f"<b>{symbol}</b>: {escape(meaning)}" for symbol, meaning in symbols.items())
    return f'<section id="{entry.key}">{"".join(parts)}<small>{definitions}</small></section>'


def _render_figure(panel: Panel, element_id: str) -> str:
    spec = render_panel(panel).figure.to_dict()
    spec["layout"]["template"] = pio.templates["plotly_white"].to_plotly_json()
    plot_html = pio.to_html(spec, full_html=False, include_plotlyjs=False, div_id=element_id, validate=False)
    return f"<figure><figcaption>{escape(panel.title)}</figcaption>{plot_html}</figure>"
