"""The layout of summary graphs in Chromium."""

from itertools import combinations, permutations, product

import plotly.io as pio
from plotly.offline import get_plotlyjs

from causal_core.reporting.summary_graph import plot_edges

LONG_NAMES = [
    "Outside air temperature at the north mast (°C)",
    "WWW_HEAT_DEMAND_MEASURED_TOTAL",
    "電力消費量の合計値キロワット時",
    *(f"Living room temperature, sensor {number}" for number in range(4)),
]
NAME_SETS = [[*"XYZWUVT"], ["rain", "flow", "level", "snow", "dam", "tide", "wind"], LONG_NAMES]
MEASURE_BOXES_SCRIPT = """async ([figure, width]) => {
    const plot = document.querySelector('div');
    await Plotly.newPlot(plot, figure.data, {...figure.layout, width}, {staticPlot: true});
    const frame = plot.querySelector('svg').getBoundingClientRect();
    const boxes = elements => [...elements].filter(
        element => element.tagName != 'text' || element.textContent).map(element => {
        const box = element.getBoundingClientRect();
        return [box.left - frame.left, box.top - frame.top, box.right - frame.left, box.bottom - frame.top];
    });
    return [plot.querySelectorAll('.trace:last-child .point'), plot.querySelectorAll('.annotation-text'),
        plot.querySelectorAll('.textpoint text')].map(boxes);
}"""


def has_overlap(first, second):
    return all(min(first[axis + 2], second[axis + 2]) - max(first[axis], second[axis]) > 2 for axis in (0, 1))


def test_nodes_and_labels_are_within_bounds_and_do_not_overlap(browser):
    page = browser.new_page()
    page.set_content("<div></div>")
    page.add_script_tag(content=get_plotlyjs())
    for all_names, node_count, (width, height) in product(NAME_SETS, (2, 3, 4, 7), ((150, 60), (360, 300))):
        names = all_names[:node_count]
        lags = dict.fromkeys(list(permutations(names, 2))[:5], (1, 12))
        figure = plot_edges(names, lags, lags=lags, note="A hidden common driver", height=height)
        arguments = pio.json.from_json_plotly(figure.to_json()), width
        nodes, texts, labels = page.evaluate(MEASURE_BOXES_SCRIPT, arguments)
        assert (len(nodes), len(texts)) == (node_count, node_count + 1)
        for left, top, right, bottom in nodes + texts + labels:
            assert left >= 0, (names, width)
            assert right <= width, (names, width)
            assert top >= 0, (names, width)
            assert bottom <= figure.layout.height, (names, width)
        assert not any(has_overlap(*pair) for pair in combinations(nodes + texts, 2)), (names, width)
    page.close()
