"""Helpers that start the dashboard server and operate it through Playwright."""

import io
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
TIMEOUT_SECONDS = 120  # The first page load may have to compile the kernels.
expect.set_options(timeout=30_000)


@contextmanager
def run_server(*command, working_directory=ROOT, port=0):
    """Run a server on a free loopback port, and yield its URL. The default command is ``whodrives``."""
    with socket.create_server(("127.0.0.1", port)) as probe:
        port = probe.getsockname()[1]
    default_command = [
        sys.executable,
        "-c",
        "from causal_core.cli.commands import main; main()",
        "--no-browser",
        "--port={port}",
    ]
    arguments = [str(part).replace("{port}", str(port)) for part in command or default_command]
    process = subprocess.Popen(arguments, cwd=working_directory, stdout=subprocess.DEVNULL)
    try:
        for _ in range(10 * TIMEOUT_SECONDS):
            assert process.poll() is None, "The server exited before accepting a connection."
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


class Dashboard:
    """A page object for one browser session. Actions wait until the page is idle, and return ``self``."""

    def __init__(self, browser, address, *, scheme="light", size=(1440, 900)):
        self.address, self.foreign_requests = address, []
        self._viewport = {"width": size[0], "height": size[1]}
        context = browser.new_context(viewport=self._viewport, color_scheme=scheme)
        self.page = context.new_page()
        self.page.set_default_timeout(30_000)
        context.on("request", self._record_foreign_request)  # A route would disable the HTTP cache.

    def _record_foreign_request(self, request):
        if not request.url.startswith((f"{self.address}/", "blob:", "data:")):
            self.foreign_requests.append(request.url)

    def reset(self, address):
        """Make the tab equal to a new tab on `address`, apart from its caches.

        Fails if the session that this ends displays a traceback, or has sent a request to another origin.
        """
        tracebacks = self.page.get_by_test_id("stException").all_inner_texts()
        foreign_requests, context = self.foreign_requests.copy(), self.page.context
        for page in context.pages:
            if page is not self.page:
                page.close()
        # A blank page of the same origin keeps the renderer process, and so its compiled scripts.
        self.address = address
        self.page.goto(f"{address}/_stcore/health")
        self.page.evaluate("sessionStorage.clear(), localStorage.clear()")
        context.clear_cookies()
        devtools_session = context.new_cdp_session(self.page)
        devtools_session.send("Page.resetNavigationHistory")
        devtools_session.detach()
        self.page.set_viewport_size(self._viewport)
        self.page.mouse.move(0, 0)
        self.foreign_requests.clear()
        assert tracebacks == []
        assert foreign_requests == []
        return self

    def open(self, path=""):
        self.page.goto(f"{self.address}/{path}")
        self.page.locator("h2").first.wait_for(timeout=1000 * TIMEOUT_SECONDS)
        return self.wait_until_idle()

    def wait_until_idle(self):
        """Wait until the script has been idle for 500 ms, and every chart is rendered."""
        self.page.evaluate("window.lastBusyTime = performance.now()")
        self.page.wait_for_function(
            """() => {
                const idle = document.querySelector('[data-test-script-state="notRunning"]')
                    && !document.querySelector('[data-testid="stSkeleton"]')
                    && !document.querySelector('.stPlotlyChart:not(:has(.main-svg))');
                if (!idle) window.lastBusyTime = performance.now();
                return performance.now() - window.lastBusyTime > 500;
            }""",
            polling=30,
            timeout=1000 * TIMEOUT_SECONDS,
        )
        return self

    def navigate_to(self, title):
        """Open a page through the menu."""
        dropdown_links = self.page.get_by_test_id("stTopNavDropdownLink")
        link = self.page.get_by_test_id("stTopNavLink").or_(dropdown_links).filter(has_text=title)
        for group in self.page.get_by_test_id("stTopNavSection").all():
            if link.first.is_visible():
                break
            self.page.keyboard.press("Escape")
            expect(dropdown_links).to_have_count(0)
            group.click()
            dropdown_links.first.wait_for()
        link.first.click()
        return self.wait_until_idle()

    def locate_slider(self, key):
        return self.locate_widget(key).get_by_role("slider").first

    def locate_widget(self, key):
        class_name = f"st-key-{re.sub('[.:]', '-', key)}"
        # The key of a widget that belongs to one table ends in "--" and the table's ID.
        return self.page.locator(f".{class_name}, [class*='{class_name}--']")

    def read_slider_value(self, key):
        return float(self.locate_widget(key).get_by_test_id("stSliderThumbValue").first.text_content())

    def move_slider(self, key, steps):
        self.locate_slider(key).focus()
        for _ in range(abs(steps)):
            self.page.keyboard.press("ArrowRight" if steps > 0 else "ArrowLeft")
        return self.wait_until_idle()

    def select_option(self, key, option):
        box = self.locate_widget(key).get_by_role("combobox")
        box.click()
        box.fill(option)
        self.page.get_by_role("option", name=option).first.click()
        return self.wait_until_idle()

    def click(self, text):
        self.page.get_by_text(text, exact=True).first.click()
        return self.wait_until_idle()

    def upload(self, name, content, **other_files):
        """Upload one or more files, and wait until the server has accepted or rejected them."""
        uploader = self.page.get_by_test_id("stSidebar").locator("[class*=st-key-own_upload]")
        if not uploader.count():
            self.click("My data")
        uploader_class = re.search(r"st-key-own_upload_\d+", uploader.get_attribute("class"))[0]
        uploader.locator("input[type=file]").set_input_files(
            [
                {
                    "name": title,
                    "mimeType": "text/csv",
                    "buffer": data.encode() if isinstance(data, str) else data,
                }
                for title, data in {name: content, **other_files}.items()
            ]
        )
        expect(self.page.locator(f".{uploader_class}")).to_have_count(0)
        return self.wait_until_idle()

    def fill_input(self, key, text):
        self.locate_widget(key).get_by_role("textbox").fill(text)
        self.page.keyboard.press("Enter")
        return self.wait_until_idle()

    def reload(self):
        self.page.reload()
        self.page.locator("h2").first.wait_for()
        return self.wait_until_idle()

    def download_file(self, button):
        with self.page.expect_download() as download_info:
            self.page.get_by_role("button", name=button).first.click()
        return Path(download_info.value.path()).read_bytes()

    @property
    def text(self):
        return self.page.get_by_test_id("stMain").inner_text().replace("\u2060", "")

    def locate_plot(self, chart):
        return self.locate_widget(f"chart_{chart}").locator(".js-plotly-plot")

    def read_traces(self, chart, field="y"):
        """Return `field` of each trace in the browser's copy of the figure."""
        return self.locate_plot(chart).evaluate(
            """(plot, field) => plot._fullData.map(trace => Array.from(
                trace[field] ?? [], item => typeof item === 'object' ? Array.from(item) : item))""",
            field,
        )

    def download(self, chart):
        with self.page.expect_download() as download_info:
            self.locate_widget(f"numbers_{chart}").get_by_role("button").first.click()
        return pd.read_csv(io.BytesIO(Path(download_info.value.path()).read_bytes()))
