"""The self-contained HTML report of a verdict."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version
from string import Template
from urllib.parse import quote

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from causal_core.analysis import Analysis
from causal_core.effect_requests import EffectAnswer, answer_decomposition, answer_requests
from causal_core.preprocessing.dataset import Dataset
from causal_core.reporting.effect_figures import plot_effect_result
from causal_core.reporting.link_panels import LazyPanel, build_link_panels, build_profile_panel
from causal_core.reporting.style import NEUTRAL_COLOR, add_opacity
from causal_core.reporting.time_series import MAX_PLOTTED_SERIES, plot_time_series
from causal_core.reporting.verdict_network import plot_verdict, select_visible_series
from causal_core.verdict.finding import Finding
from causal_core.verdict.opinions import opinions, tabulate_opinions
from causal_core.verdict.result import Verdict

_TEMPLATE_PATH = Path(__file__).with_suffix(".html")
_REPORTED_PACKAGES = ("whodrives", "numpy", "scipy", "pandas", "numba", "plotly")
_MAX_ILLUSTRATED_FINDINGS = 40  # a browser takes long to draw more
_MAX_TABLE_ROWS = 40
_GRID_STYLE = {"gridcolor": add_opacity(NEUTRAL_COLOR, 0.25), "zerolinecolor": NEUTRAL_COLOR}
# Transparent backgrounds and gray text suit both light and dark themes.
_FIGURE_THEME = {
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "font": {"color": NEUTRAL_COLOR},
    "xaxis": _GRID_STYLE,
    "yaxis": _GRID_STYLE,
}


@dataclass(frozen=True)
class Provenance:
    """The data and settings from which a verdict was computed.

    Attributes
    ----------
    title : str
        The name of the file or system.
    code : str
        Python source that imports ``causal_core as cc`` and defines ``frame`` and, for files, ``table``.
    frame : DataFrame
        The analyzed series.
    analysis : Analysis
        The settings.
    data : Dataset, optional
        How the input files were read and prepared. None for a simulated system.
    digest : str
        The SHA-256 of the input files.
    """

    title: str
    code: str
    frame: pd.DataFrame
    analysis: Analysis
    data: Dataset | None = None
    digest: str = ""

    @property
    def reproduction_code(self) -> str:
        """Python source that loads the data and recomputes the verdict."""
        return self.code + self.analysis.generate_verdict_code(from_file=self.data is not None)


def render_verdict_report(
    verdict: Verdict, provenance: Provenance, answers: Iterable[EffectAnswer] | None = None
) -> str:
    """Render the figures, reasons, tables, settings and code of ``verdict`` as HTML that opens offline.

    ``answers`` are those to the analysis' ``effects``, which are computed if they are not given.
    """
    answers = list(answer_requests(verdict, provenance.analysis.effects) if answers is None else answers)
    driven = dict.fromkeys(effect for finding in verdict.leading_findings for _, effect in finding.lags)
    driven.pop(provenance.analysis.effects.get("decompose", ""), None)
    answers += [answer_decomposition(verdict, name) for name in driven]
    settings = {
        "Source": provenance.title,
        "SHA-256": provenance.digest,
        "Series": ", ".join(verdict.names),
        "Seed": str(verdict.seed),
        "Versions": ", ".join([f"Python {python_version()}", *map(_format_version, _REPORTED_PACKAGES)]),
    }
    plotted_names = select_visible_series(verdict)[:MAX_PLOTTED_SERIES]
    notes, warnings = (provenance.data.notes, provenance.data.warnings) if provenance.data else ([], [])
    data_notes = [
        *map(verdict.describe_series, verdict.relevant_diagnoses),
        *(note for note in notes if note not in warnings),
    ]
    analysis_json = provenance.analysis.to_json()
    return Template(_TEMPLATE_PATH.read_text(encoding="utf-8")).substitute(
        title=escape(provenance.title),
        plotly=get_plotlyjs(),
        graph=_render_figure(plot_verdict(verdict), "graph"),
        answer=_render_summary(verdict),
        pairs="".join(
            _render_finding(verdict, finding, index)
            for index, finding in enumerate(verdict.reported_findings)
        ),
        effects="".join(_render_answer(answer, index) for index, answer in enumerate(answers)),
        links=_render_table(verdict.links),
        series=_render_figure(plot_time_series(provenance.frame[plotted_names]), "series"),
        diagnoses=_render_list(data_notes),
        warnings=_render_warnings(warnings) if warnings else "",
        methods=escape(verdict.methods),
        settings=_render_definitions(settings),
        code=escape(provenance.reproduction_code),
        analysis=escape(analysis_json),
        analysis_url_data=quote(analysis_json.encode(errors="replace")),
    )


def _render_summary(verdict: Verdict) -> str:
    """Render a paragraph per headline and note. A headline's leading answer is bold."""
    answers = [line.finding.answer if line.finding else "" for line in verdict.summary]
    paragraphs = [*zip(answers, verdict.headlines, strict=True), *(("", note) for note in verdict.notes)]
    return "".join(
        f"<p><b>{escape(answer)}</b>{escape(text.removeprefix(answer))}</p>" for answer, text in paragraphs
    )


def _render_finding(verdict: Verdict, finding: Finding, finding_index: int) -> str:
    """Render the section of one pair. ``finding_index`` makes its element IDs unique."""
    parts = [f"<h3>{escape(finding.answer)}</h3><p>{escape(finding.size)}</p>", _render_list(finding.reasons)]
    is_leading = finding_index < len(verdict.leading_findings)
    if finding.is_tested and finding_index < _MAX_ILLUSTRATED_FINDINGS:
        panel_count = None if is_leading else 1
        panels = [
            panel
            for link in finding.links
            for panel in build_link_panels(verdict, finding, link)[:panel_count]
        ]
        if is_leading:
            panels.append(build_profile_panel(verdict, finding))
        figures = "".join(
            _render_panel(panel, f"{panel.name}{finding_index}-{index}") for index, panel in enumerate(panels)
        )
        parts.append(f"<div class=panels>{figures}</div>")
    if finding.is_tested and is_leading:
        opinions_table = _render_table(tabulate_opinions(list(opinions(verdict, finding))))
        parts.append(f"<details><summary>What each method says</summary>{opinions_table}</details>")
    parts.append(f"<p><b>What to try next.</b> {escape(finding.next_step)}</p>")
    return "".join(parts)


def _render_answer(answer: EffectAnswer, index: int) -> str:
    """Render a section with the sentences, the figure and, if it is short, the table of ``answer``."""
    figure = plot_effect_result(answer.result)
    parts = [
        f"<h2>{escape(answer.title)}</h2><p>{escape(answer.text)}</p>",
        _render_figure(figure, f"{answer.key}{index}"),
    ]
    if len(answer.table) <= _MAX_TABLE_ROWS:
        table = answer.table.reset_index(drop=answer.key == "robustness", allow_duplicates=True)
        parts.append(f"<details><summary>The numbers</summary>{_render_table(table)}</details>")
    return "".join(parts)


def _render_panel(panel: LazyPanel, element_id: str) -> str:
    return (
        f"<figure><b>{escape(panel.title)}</b>{_render_figure(panel.draw().figure, element_id)}"
        f"<figcaption>{escape(panel.caption)}</figcaption></figure>"
    )


def _render_figure(figure: go.Figure, element_id: str) -> str:
    themed = go.Figure(figure).update_layout(template={"layout": _FIGURE_THEME})
    return themed.to_html(
        full_html=False, include_plotlyjs=False, div_id=element_id, config={"displaylogo": False}
    )


def _render_warnings(warnings: Iterable[str]) -> str:
    return f"<div id=warnings><b>Check how the file was read.</b>{_render_list(warnings)}</div>"


def _render_list(sentences: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences) + "</ul>"


def _render_table(frame: pd.DataFrame) -> str:
    body = "".join(_render_row("td", values) for values in frame.to_numpy())
    return f"<div class=wide><table>{_render_row('th', frame.columns)}{body}</table></div>"


def _render_row(cell_tag: str, values: Iterable[object]) -> str:
    cells = "".join(f"<{cell_tag}>{escape(_format_cell(value))}</{cell_tag}>" for value in values)
    return f"<tr>{cells}</tr>"


def _format_cell(value: object) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _render_definitions(values: Mapping[str, str]) -> str:
    return "".join(f"<dt>{term}</dt><dd>{escape(value)}</dd>" for term, value in values.items() if value)


def _format_version(package: str) -> str:
    try:
        return f"{package} {version(package)}"
    except PackageNotFoundError:
        return f"{package} (not installed as a package)"
