"""Starting the dashboard from a wheel, and with ``streamlit run``."""

import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder

import causal_core as cc
from tests.browser.dashboard import ROOT, run_server


def test_wheel_has_one_top_level_package_and_runs_from_any_directory(app, tmp_path):
    wheel = next(WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"]))
    site = tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["causal_core"]
    cc.simulate("linear", L=200).to_csv(tmp_path / "echo.csv", index=False)
    # The working directory is first on sys.path, so the unpacked wheel shadows other installations.
    command = "from causal_core.cli.commands import main; main()"
    with run_server(
        sys.executable, "-c", command, "../echo.csv", "--no-browser", "--port={port}", working_directory=site
    ) as base_url:
        app.reset(base_url).open()
        assert "echo.csv" in app.text
        assert app.read_traces("convergence")


def test_streamlit_run_works_from_another_directory(app, tmp_path):
    command = ["streamlit", "run", ROOT / "app.py", "--server.headless=true", "--server.port={port}"]
    with run_server(sys.executable, "-m", *command, working_directory=tmp_path) as base_url:
        app.reset(base_url).open()
        assert app.read_traces("convergence")
