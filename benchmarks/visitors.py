"""What visitors cost one `rbitlab serve`: bytes, CPU time, and the wait when all come together."""

import asyncio
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil
import scripted
from load import DESKTOP, Tab, running_chromium, running_server, wait_idle, wait_until, works

LESSON_1, LESSON_7 = "01_forgetting_curves", "07_people_differ"
DRAWN = """() => [...document.querySelectorAll(".rb-explorer:has(.rb-figure)")]
    .every((panel) => panel.querySelector(".bk-Figure"))
    && window.Bokeh.documents.every((doc) => doc.is_idle)"""


class Visit(NamedTuple):
    http_bytes: int
    websocket_bytes: int
    cpu_seconds: float


class Rush(NamedTuple):
    working: int
    seconds: float
    cpu_seconds: float
    seconds_to_plots: float | None = None  # of every panel, though some may be rough


def cpu_seconds(server):
    """Of the server and of all its kernels that are running."""
    main = psutil.Process(server.process.pid)
    return sum(sum(each.cpu_times()[:2]) for each in [main, *main.children(recursive=True)])


@contextmanager
def counting_relay(server):
    """An address that leads to the server, and the bytes that pass either way, by protocol."""
    counts = Counter()

    async def relay(browser_reader, browser_writer):
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(server.url).port)
        protocol = "http"

        async def copy(source, target):
            nonlocal protocol
            with suppress(ConnectionError):
                while data := await source.read(2**16):
                    if data.startswith(b"HTTP/1.1 101"):
                        protocol = "websocket"
                    counts[protocol] += len(data)
                    target.write(data)
                    await target.drain()
            target.close()

        await asyncio.gather(copy(browser_reader, writer), copy(reader, browser_writer))

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    starting = asyncio.start_server(relay, "127.0.0.1", 0)
    listener = asyncio.run_coroutine_threadsafe(starting, loop).result()
    try:
        yield f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/", counts
    finally:
        loop.call_soon_threadsafe(listener.close)


def visit(server, browser, name):
    """A visitor with an empty cache goes from the gallery to a page, and waits for every panel."""
    with counting_relay(server) as (url, counts), browser.new_context(viewport=DESKTOP) as context:
        tab, before = context.new_page(), cpu_seconds(server)
        tab.set_default_timeout(180_000)
        tab.goto(url)
        tab.goto(f"{url}voila/render/{name}.ipynb")
        for _ in range(2):  # a panel may start another, and maths fetches its fonts late
            wait_idle(tab)
            tab.wait_for_timeout(500)
        measured = Visit(counts["http"], counts["websocket"], cpu_seconds(server) - before)
        tab.goto("about:blank")
        wait_until(lambda: not server.kernels(), timeout=60)
    return measured


def visits(pages):
    """For each page: its first visit, a later one, and a later visit to lesson 1 just after."""
    with running_server() as server, running_chromium() as browser:
        visit(server, browser, "experiment")  # the server finishes starting
        firsts = {LESSON_1: visit(server, browser, LESSON_1)}
        for page in pages:
            first = firsts.get(page.name) or visit(server, browser, page.name)
            yield page, first, visit(server, browser, page.name), visit(server, browser, LESSON_1)


def rush(name, count):
    """So many visitors with empty caches open one lesson together, which nobody has yet seen."""
    with running_server() as server, running_chromium() as browser, ExitStack() as contexts:
        visit(server, browser, "experiment")  # the server finishes starting
        tabs = []
        for _ in range(count):
            # Thirty spinners, painted without a GPU, would take the cores from the server.
            context = browser.new_context(viewport=DESKTOP, reduced_motion="reduce")
            contexts.enter_context(context)
            tabs.append(Tab(context.new_page(), urlsplit(server.url).netloc))
            tabs[-1].set_default_timeout(600_000)
        before = cpu_seconds(server)
        # Each page sets off by its own clock, as the driver would open them one after the other.
        departure = 1000 * time.time() + 3000
        for tab in tabs:
            tab.evaluate(
                "([url, at]) => void setTimeout(() => (location = url), at - Date.now())",
                [f"{server.url}voila/render/{name}.ipynb", departure],
            )
        for tab in tabs:
            tab.wait_for_url("**/*.ipynb", wait_until="commit")
            wait_idle(tab)
            tab.wait_for_function(DRAWN, polling=250)
        seconds, cpu = time.time() - departure / 1000, cpu_seconds(server) - before
        working = 0
        for tab in tabs:
            working += works(tab)
            tab.goto("about:blank")  # or its kernel would go on refining the moved slider's answer
        return Rush(working, seconds, cpu)


def scripted_rush(name, count):
    """As `rush`, but the visitors draw nothing, so that the server has the cores to itself."""
    with running_server() as server:
        with running_chromium() as browser:
            tab, requests = browser.new_page(), []
            tab.on("requestfinished", lambda request: requests.append(request.url))
            tab.goto(f"{server.url}voila/render/experiment.ipynb")
            wait_idle(tab)
            tab.goto("about:blank")
        wait_until(lambda: not server.kernels(), timeout=60)
        files = [url.removeprefix(server.url) for url in requests if "/static/" in url]

        async def together():
            return await asyncio.gather(
                *(scripted.visit(server.url, name, files) for _ in range(count))
            )

        start, before = time.monotonic(), cpu_seconds(server)
        drawn = [moment - start for moment in asyncio.run(together()) if moment]
        seconds, cpu = time.monotonic() - start, cpu_seconds(server) - before
        return Rush(len(drawn), seconds, cpu, max(drawn, default=None))
