"""A minimal WebDriver BiDi client. Playwright drives only its own patched build of Firefox."""

import json
import re
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.browser.dashboard import TIMEOUT_SECONDS


def wait_until(get_result, description):
    """Poll `get_result`, and return its first truthy result."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := get_result()):
        assert time.monotonic() < deadline, f"Timed out waiting for {description}."
        time.sleep(0.2)
    return result


@contextmanager
def run_firefox(executable, profile_directory, download_directory):
    """Run headless Firefox with a new profile, and yield its tab."""
    preferences = {"browser.download.folderList": 2, "browser.download.dir": str(download_directory)}
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()]
    (profile_directory / "user.js").write_text("".join(lines))
    log_path = profile_directory / "firefox.log"
    command = [executable, "--headless", "--profile", profile_directory, "--remote-debugging-port=0"]
    with log_path.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            url = wait_until(lambda: re.search(r"ws://\S+(?=\n)", log_path.read_text()), "Firefox")[0]
            with connect(f"{url}/session", proxy=None) as connection:
                yield FirefoxTab(connection)
        finally:
            process.terminate()


class FirefoxTab:
    """The first tab of a browser, at the size of a laptop's screen."""

    def __init__(self, connection):
        self._connection, self._command_ids = connection, count()
        self._send_command("session.new", capabilities={})
        self._context = self._send_command("browsingContext.getTree")["contexts"][0]["context"]
        viewport = {"width": 1440, "height": 900}
        self._send_command("browsingContext.setViewport", context=self._context, viewport=viewport)

    def _send_command(self, method, **params):
        self._connection.send(json.dumps({"id": next(self._command_ids), "method": method, "params": params}))
        response = json.loads(self._connection.recv(TIMEOUT_SECONDS))
        assert response["type"] == "success", response
        return response["result"]

    def open(self, url):
        self._send_command("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def go_back(self):
        self._send_command("browsingContext.traverseHistory", context=self._context, delta=-1)

    def evaluate(self, expression):
        """Return the value of a JavaScript expression, which must be serializable as JSON."""
        result = self._send_command(
            "script.evaluate",
            expression=f"JSON.stringify(({expression}) ?? null)",
            target={"context": self._context},
            awaitPromise=False,
        )
        assert result["type"] == "success", result
        return json.loads(result["result"]["value"])

    def wait_for_element(self, selector):
        """Wait until the script is idle and an element matches `selector`, and return its bounding box."""
        query = json.dumps(f"[data-test-script-state=notRunning] {selector}")
        return wait_until(
            lambda: self.evaluate(f"document.querySelector({query})?.getBoundingClientRect()"), selector
        )

    def click(self, selector, x_fraction=0.5, y_fraction=0.5):
        """Click with the mouse, at fractions of the element's width and height from its top left corner."""
        box = self.wait_for_element(selector)
        x, y = round(box["x"] + x_fraction * box["width"]), round(box["y"] + y_fraction * box["height"])
        actions = [
            {"type": "pointerMove", "x": x, "y": y},
            {"type": "pause", "duration": 300},  # Plotly throttles the hover that selects the clicked point.
            {"type": "pointerDown", "button": 0},
            {"type": "pointerUp", "button": 0},
        ]
        sources = [{"type": "pointer", "id": "mouse", "actions": actions}]
        self._send_command("input.performActions", context=self._context, actions=sources)
