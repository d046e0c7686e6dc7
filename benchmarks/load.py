"""A class arrives at one `rbitlab serve` on loopback. Needs Linux, Chromium and the `test` extra.

python benchmarks/load.py [--visitors 30]   working pages, memory, and kernels left at the end
python benchmarks/load.py --opening         time to a lesson's first plot, beside a bare Voila page
"""

import argparse
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import nbformat
import psutil
from playwright.sync_api import Error as BrowserError

from rbitlab.serving.pages import find_pages

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "browser"))
from conftest import DESKTOP, Tab, running_chromium, running_server, wait_until

LESSONS = [page.name for page in find_pages() if page.lesson is not None]
FIRST_PLOT = "() => window.Bokeh?.documents?.[0]?.is_idle"
IDLE = """() => document.documentElement.dataset.state === "live" && document.querySelector(".rb")
    && !document.querySelector(".rb[data-state=busy], [data-widget]:not(:has(.rb, .rb-deeper))")"""
BARE = """import numpy as np
from bokeh.plotting import figure, output_notebook, show
from bokeh.resources import Resources
output_notebook(Resources("inline", components=["bokeh"]), hide_banner=True)
plot = figure()
plot.line(np.arange(100), np.arange(100) ** 2)
show(plot)"""


def wait_idle(tab):
    """Until every widget has appeared, and every panel has its finished result."""
    tab.wait_for_function(IDLE, polling=250)


def use(tab):
    """Move the first slider towards its far end, and see the plotted numbers change."""
    tab.wait_live()
    tab.until(lambda: tab.locator('.rb[data-state="busy"]').count() == 0, timeout=300)
    explorer = tab.locator(".rb-explorer:has(input[type=range]:visible)").first
    before, run = str(tab.sources()), explorer.get_by_role("button", name="Run", exact=True)
    slider = explorer.locator("input[type=range]:visible").first
    low, high = (float(slider.get_attribute(end)) for end in ("min", "max"))
    key = "PageUp" if float(slider.input_value()) < (low + high) / 2 else "PageDown"
    for _ in range(4):  # a small step can leave a simulated sample just as it was
        slider.press(key)
    if run.is_visible():
        run.click()
    tab.until(lambda: str(tab.sources()) != before, timeout=60)


def works(tab):
    try:
        use(tab)
    except (AssertionError, BrowserError) as error:
        tab.problems.append(repr(error))
    if tab.problems:
        print(Path(urlsplit(tab.url).path).stem, *tab.problems, file=sys.stderr, flush=True)
    return not tab.problems


def load(server, browser, visitors):
    start, tabs = time.monotonic(), []
    for i in range(visitors):
        tabs.append(tab := Tab(browser.new_page(viewport=DESKTOP), urlsplit(server.url).netloc))
        tab.set_default_timeout(300_000)
        tab.goto(f"{server.url}voila/render/{LESSONS[i % len(LESSONS)]}.ipynb", wait_until="commit")
    working = sum(map(works, tabs))
    print(
        f"{working} of {visitors} pages work, "
        f"{time.monotonic() - start:.0f} s after the first arrival"
    )

    # PSS splits each page between the processes that share it, so it adds up to what is in use.
    main = psutil.Process(server.process.pid)
    total = (
        sum(each.memory_full_info().pss for each in [main, *main.children(recursive=True)]) / 1e6
    )
    private = [kernel.memory_full_info().uss / 1e6 for kernel in server.kernels()]
    print(f"Memory: {total:.0f} MB with the server, or {total / visitors:.0f} MB a visitor")
    print(f"A kernel's own memory: median {median(private):.0f} MB, most {max(private):.0f} MB")

    start = time.monotonic()
    for tab in tabs[::2]:
        tab.evaluate(
            "() => { navigator.sendBeacon = () => true; }"
        )  # no goodbye, as when a browser crashes
    for tab in tabs:
        tab.close()
    wait_until(lambda: not server.kernels(), timeout=60)
    print(f"No kernel is left {time.monotonic() - start:.0f} s after the tabs closed")
    return working == visitors


@contextmanager
def bare_voila():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.TemporaryDirectory() as folder:
        nbformat.write(
            nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(BARE)]), f"{folder}/a.ipynb"
        )
        options = [
            "--no-browser",
            "--Voila.ip=127.0.0.1",
            f"--port={port}",
            "--Voila.port_retries=0",
        ]
        command = [sys.executable, "-m", "voila", f"{folder}/a.ipynb", *options]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                wait_until(listening)
                yield f"http://127.0.0.1:{port}/"
            finally:
                process.terminate()


def seconds_to_first_plot(browser, url, ready=FIRST_PLOT):
    with browser.new_context(viewport=DESKTOP) as context:
        page, start = context.new_page(), time.monotonic()
        page.goto(url, wait_until="commit")
        page.wait_for_function(ready, polling=20)
        seconds = time.monotonic() - start
        page.goto("about:blank")
    time.sleep(1)  # for the kernel to end
    return seconds


def opening(server, browser, lessons, repeats):
    with bare_voila() as bare:
        for url in (bare, f"{server.url}voila/render/{lessons[0]}.ipynb"):
            seconds_to_first_plot(browser, url)  # both servers finish starting
        print(f"{'Empty browser cache':28}{'lesson':>8}{'bare':>8}{'ratio':>8}")
        for name in lessons:
            urls = [f"{server.url}voila/render/{name}.ipynb", bare]
            pairs = [[seconds_to_first_plot(browser, url) for url in urls] for _ in range(repeats)]
            ours, theirs = map(median, zip(*pairs, strict=True))
            print(f"{name:28}{ours:6.2f} s{theirs:6.2f} s{ours / theirs:8.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--opening", nargs="*", metavar="LESSON")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    with running_server("--max-kernels", args.visitors) as server, running_chromium() as browser:
        if args.opening is not None:
            opening(server, browser, args.opening or LESSONS, args.repeats)
        elif not load(server, browser, args.visitors):
            sys.exit(1)
