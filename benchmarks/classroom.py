"""Load test with 30 clients on one local server: latency, memory, errors and isolation of uploads.

Usage: python -m benchmarks.classroom [SECONDS]

Clients use Streamlit's WebSocket protocol directly, because 30 browsers would saturate the CPU themselves.
First, all clients open the same URL simultaneously. Then each moves a slider every 5 to 15 seconds, or
sometimes uploads a file whose column names contain its tag, while one more client runs a large heat map.
"""

import asyncio
import json
import random
import re
import sys
import time
import uuid
from collections import defaultdict

import numpy as np
import psutil
import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

import causal_core as cc
from tests.browser.dashboard import run_server

CLIENT_COUNT = 30
DEFAULT_DURATION_SECONDS = 600
SHUTDOWN_TIMEOUT_SECONDS = 120
UPLOAD_PROBABILITY = 0.15
PAGES = ["", "cross_mapping", "timino", "heat_maps", "verdict"]
DEFAULT_QUERY = "system=coupled_logistic&detail=coarse"
UNCACHED_QUERY = "system=coupled_logistic&coupled_logistic.r_x=3.95"
LARGE_SWEEP_QUERY = "detail=fine&L=5000&E=10&observation_noise=0.5"


class Client:
    """One browser tab, simulated at the protocol level.

    Parameters
    ----------
    index : int
        Determines the client's tag and random seed.
    address : str
        The URL of the server.
    errors : list of str
        Receives a message for each exception on a page and each data leak.
    """

    def __init__(self, index, address, errors):
        self.tag = f"client{index}x"
        self.address = address
        self.errors = errors
        self.random = random.Random(index)
        self.widget_ids = {}
        self.session_id = ""
        self.received_own_data = False
        self.http = requests.Session()
        self.http.trust_env = False

    async def connect(self):
        """Fetch the XSRF cookie and open the WebSocket."""
        await asyncio.to_thread(self.http.get, f"{self.address}/_stcore/health")
        url = self.address.replace("http", "ws") + "/_stcore/stream"
        self.socket = await connect(
            url, subprotocols=["streamlit"], max_size=None, proxy=None, ping_interval=None
        )

    async def run_page(self, page, query="", update_widget=None, *, is_navigation=False):
        """Rerun ``page``, and return the seconds to its first chart (NaN if none) and to its end.

        ``update_widget`` fills in one widget state. With ``is_navigation``, the page rereads ``query``.
        """
        start_time, first_chart_seconds = time.perf_counter(), None
        self.received_own_data = False
        request = BackMsg()
        request.rerun_script.page_name = page
        request.rerun_script.query_string = query
        request.rerun_script.is_history_navigation = is_navigation
        if update_widget:
            update_widget(request.rerun_script.widget_states.widgets.add())
        await self.socket.send(request.SerializeToString())
        handshake = {}
        while True:
            message = await self._receive_message()
            self.session_id = message.new_session.initialize.session_id or self.session_id
            element = message.delta.new_element
            if element_type := element.WhichOneof("type"):
                if element_type == "exception":
                    self.errors.append(f"{page}: {element.exception.message}")
                if element_type == "plotly_chart" and first_chart_seconds is None:
                    first_chart_seconds = time.perf_counter() - start_time
                if (
                    element_type == "bidi_component"
                    and element.bidi_component.component_name == "tab_handshake"
                ):
                    handshake = json.loads(element.bidi_component.json)
                if widget_id := getattr(getattr(element, element_type), "id", ""):
                    # The key of the uploader ends in a counter, which changes with each upload.
                    key = re.sub(r"(?<=upload)_\d+", "", widget_id.split("-", 2)[-1])
                    self.widget_ids[key] = widget_id
            if (
                message.HasField("script_finished")
                and message.script_finished == message.FINISHED_SUCCESSFULLY
            ):
                if not handshake.get("isBlocking"):
                    return first_chart_seconds or np.nan, time.perf_counter() - start_time
                await self._answer_handshake(request, handshake["token"])

    async def upload_file(self, page):
        """Upload a simulated table with tagged columns, and return the latencies of the rerun."""
        await self.run_page(page, update_widget=self._build_update("source", "My data"))
        frame = cc.simulate("timino_5", L=self.random.randint(200, 2000), seed=self.random.randrange(10**6))
        files = {"file": ("table.csv", frame.add_prefix(self.tag).to_csv(index=False))}
        file_id, headers = str(uuid.uuid4()), {"X-Xsrftoken": self.http.cookies.get("_streamlit_xsrf")}
        url = f"{self.address}/_stcore/upload_file/{self.session_id}/{file_id}"
        response = await asyncio.to_thread(self.http.put, url, files=files, headers=headers)
        response.raise_for_status()

        def update_uploader(widget):
            widget.id = self.widget_ids["own_upload"]
            widget.file_uploader_state_value.uploaded_file_info.add(name="table.csv", file_id=file_id)

        latencies = await self.run_page(page, update_widget=update_uploader)
        if not self.received_own_data:
            self.errors.append(f"{self.tag} did not receive its upload on page {page!r}")
        await asyncio.to_thread(self.http.delete, url, headers=headers)
        return latencies

    async def simulate_user(self, page, deadline, latencies):
        """Interact with ``page`` until the monotonic time ``deadline``, appending to ``latencies``."""
        await self.connect()
        await asyncio.sleep(self.random.uniform(0, 20))
        await self.run_page(page, DEFAULT_QUERY)
        while time.monotonic() < deadline:
            await asyncio.sleep(self.random.uniform(5, 15))
            if self.random.random() < UPLOAD_PROBABILITY:
                latencies["upload"].append(await self.upload_file(page))
                await self.run_page(page, update_widget=self._build_update("source", "A system"))
            else:
                update = self._build_update("coupled_logistic.r_x", round(self.random.uniform(3.6, 3.9), 2))
                latencies[page or "home"].append(await self.run_page(page, DEFAULT_QUERY, update))

    async def generate_background_load(self):
        """Compute large heat maps with changing seeds until cancelled."""
        await self.connect()
        await self.run_page("heat_maps", LARGE_SWEEP_QUERY)
        for run_index in range(1, 1000):
            await self.run_page("heat_maps", LARGE_SWEEP_QUERY, self._build_update("seed", run_index % 100))

    async def _receive_message(self):
        content = await self.socket.recv()
        tags = {tag.decode() for tag in re.findall(rb"client\d+x", content)}
        if other_tags := tags - {self.tag}:
            self.errors.append(f"{self.tag} received the data of {sorted(other_tags)}")
        self.received_own_data |= self.tag in tags
        return ForwardMsg.FromString(content)

    async def _answer_handshake(self, request, token):
        """Resend ``request`` with the reply that the tab's script would send."""
        request.rerun_script.is_history_navigation = False
        request.rerun_script.ClearField("widget_states")
        reply = json.dumps({"reply": {"token": token, "previousToken": token}})
        request.rerun_script.widget_states.widgets.add(
            id=self.widget_ids["blocking_tab_handshake"], json_value=reply
        )
        await self.socket.send(request.SerializeToString())

    def _build_update(self, key, value):
        """Build an ``update_widget`` callback that sets the option or slider ``key`` to ``value``."""

        def update_widget(widget):
            widget.id = self.widget_ids[key]
            if isinstance(value, str):
                widget.string_array_value.data.append(value)
            else:
                widget.double_array_value.data.append(value)

        return update_widget


async def measure_simultaneous_requests(address, errors):
    """Open one uncached URL from every client at once, and return the latencies by page."""
    clients = [Client(index, address, errors) for index in range(CLIENT_COUNT)]
    for client in clients:
        await client.connect()
    latencies = {}
    for page in ("verdict", "heat_maps"):
        runs = (client.run_page(page, UNCACHED_QUERY, is_navigation=True) for client in clients)
        latencies[f"{page}, all at once"] = await asyncio.gather(*runs)
    for client in clients:
        await client.socket.close()
    return latencies


async def run_load_test(address, duration_seconds):
    """Run both phases against the server at ``address``, and print the measurements."""
    errors = []
    (server_process,) = psutil.Process().children()
    warmup_client = Client(CLIENT_COUNT, address, errors)
    await warmup_client.connect()
    for page in PAGES:
        await warmup_client.run_page(page, DEFAULT_QUERY)
    latencies = defaultdict(list, await measure_simultaneous_requests(address, errors))

    deadline = time.monotonic() + duration_seconds
    background_task = asyncio.create_task(
        Client(CLIENT_COUNT + 1, address, errors).generate_background_load()
    )
    user_tasks = asyncio.gather(
        *(
            Client(index, address, errors).simulate_user(PAGES[index % len(PAGES)], deadline, latencies)
            for index in range(CLIENT_COUNT)
        )
    )
    memory_mib = []
    while not user_tasks.done() and time.monotonic() < deadline + SHUTDOWN_TIMEOUT_SECONDS:
        await asyncio.wait([user_tasks], timeout=duration_seconds / 10)
        memory_mib.append(server_process.memory_info().rss // 2**20)
    user_tasks.result()  # raises if a client failed or is still running
    assert not background_task.done(), background_task.exception()
    background_task.cancel()

    print("| action | count | first chart, median | 95th percentile | whole page, median | 95th percentile |")
    for action, samples in sorted(latencies.items()):
        quantiles = np.nanquantile(samples, [0.5, 0.95], axis=0).T.ravel()
        print(f"| {action} | {len(samples)} | " + " | ".join(f"{value:.2f} s" for value in quantiles) + " |")
    cpu_times = server_process.cpu_times()
    print(f"Server CPU time: {cpu_times.user + cpu_times.system:.0f} s")
    print(f"Memory in MiB, after each tenth of the duration: {memory_mib}\nErrors: {errors or 'none'}")


if __name__ == "__main__":
    duration = float(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_DURATION_SECONDS
    with run_server() as server_address:
        asyncio.run(run_load_test(server_address, duration))
