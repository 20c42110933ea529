"""A smoke test of the injected scripts in Firefox."""

import os
import shutil
from urllib.parse import parse_qs

import pytest
from PIL import Image

from tests.browser.firefox import run_firefox, wait_until

MAP_AREA = ".st-key-chart_delta .nsewdrag"


@pytest.fixture
def firefox(tmp_path, tmp_path_factory):
    """A tab that downloads to `tmp_path`."""
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firefox is not installed.")
    with run_firefox(executable, tmp_path_factory.mktemp("profile"), tmp_path) as tab:
        yield tab


def test_map_click_back_and_image_export(firefox, server, tmp_path):
    firefox.open(f"{server}/heat_maps?detail=coarse&L=100")
    firefox.wait_for_element(MAP_AREA)
    map_url = firefox.evaluate("location.href")

    firefox.click(MAP_AREA, 2.5 / 21, 8.5 / 21)
    firefox.wait_for_element(".st-key-chart_differences .nsewdrag")
    params = parse_qs(firefox.evaluate("location.search.slice(1)"))
    assert params["coupled_logistic.beta_xy"] == ["0.1"]
    assert params["coupled_logistic.beta_yx"] == ["0.6"]

    firefox.go_back()
    firefox.wait_for_element(MAP_AREA)
    assert firefox.evaluate("location.href") == map_url

    firefox.click(".st-key-chart_delta [data-save-as=png]")
    image_path = tmp_path / "delta.png"
    wait_until(lambda: image_path.exists() and image_path.read_bytes()[-8:-4] == b"IEND", image_path.name)
    with Image.open(image_path) as image:
        assert image.width >= 1600
        assert (
            image.convert("RGB").getcolors(256 * 4) is None
        )  # The heat map is drawn, and not only the text.
