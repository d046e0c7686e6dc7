"""A small course, a server that can be killed, and a network that can be cut."""

import re
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import nbformat
import pytest

SUMS = """
from rbitlab.plots import View
from rbitlab.widgets import *

class Said(View):
    def sentence(self, result):
        return f"It ends at {result}."

def line(end=1):
    return end

predict("Is $2^3$ more than 7?", ["Yes", "No"], answer="Yes", because="It is eight.")
# ---
panel = explore(line, Said(), end=(0, 10))
panel
# ---
question("Six times seven?", answer=42, solution="42", mistakes={"You added.": 13, "No 7.": 6})
# ---
task("End at 5.", panel, goal=lambda now: now.end == 5, answer={"end": 5}, solution="", mistakes={})
# ---
explain("Why so?", "Because.")
# ---
hand_in("sums")
"""
HALVES = """
from rbitlab.widgets import *

question("Half of ten?", answer=5, solution="5", mistakes={})
# ---
deeper("More", lambda: [question("Half of 8?", answer=4, solution="4", mistakes={})])
# ---
predict("Is 3 even?", ["Yes", "No"], answer="No", because="It has no half.")
# ---
predict("Is 4 even?", ["Yes", "No"], answer="Yes", because="It has a half.")
# ---
hand_in("halves")
"""
EXPERIMENT = """
import rbitlab as rb
from rbitlab.widgets.experiment import Experiment

paces = {"Quick": 1, "Slow": 1.2}
Experiment({name: rb.Schedule.blocks(2, pace, pauses=[0]) for name, pace in paces.items()})
"""
UPLOAD = """
from rbitlab.plots import View
from rbitlab.widgets import Upload, explore

def count(files):
    return len(files)

explore(count, View(), files=Upload())
"""


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    sources = {"1_sums": SUMS, "2_halves": HALVES, "experiment": EXPERIMENT, "upload": UPLOAD}
    for name, source in sources.items():
        title = name.strip("12_").title()
        cells = [nbformat.v4.new_markdown_cell(f"# {title}")]
        cells += [nbformat.v4.new_code_cell(code) for code in source.split("# ---\n")]
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"rbitlab": {"title": title}})
        nbformat.write(notebook, folder / f"{name}.ipynb")
    return folder


class Server:
    """`rbitlab serve`, with what it printed. It can be killed, and started again."""

    def __init__(self, *arguments):
        self.arguments = [*map(str, arguments)]
        self.start("--port", "0")

    def start(self, *more):
        command = [sys.executable, "-Pm", "rbitlab", "serve", "--no-browser"]
        self.process = subprocess.Popen(
            [*command, *self.arguments, *more], stdout=subprocess.PIPE, text=True
        )
        self.printed = ""
        while "Ctrl+C" not in self.printed:
            line = self.process.stdout.readline()
            assert line, "the server did not start"
            self.printed += line
        self.links = re.findall(r"http\S+", self.printed)
        self.link = self.links[0]
        self.url = self.link.partition("?")[0]
        self.port = urlsplit(self.url).port

    def kill(self):
        with self.process:
            self.process.kill()

    def stop(self):
        with self.process:
            self.process.terminate()


class Network:
    """Passes connections on to a server of the test's own. `link` leads through it."""

    def __init__(self, server):
        self._port = server.port
        self._door = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._state = "up"
        own = f":{self._door.getsockname()[1]}/"
        self.link = server.link.replace(f":{server.port}/", own)
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._door.accept()
                try:
                    if self._state != "up":
                        raise ConnectionRefusedError
                    far = socket.create_connection(("127.0.0.1", self._port))
                except OSError:
                    near.close()
                    continue
                self._sockets += [near, far]
                for ends in [(near, far), (far, near)]:
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                if self._state == "up":
                    target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def go_silent(self):
        """What is sent now is lost, and neither end is told."""
        self._state = "silent"

    def cut(self):
        self._state = "cut"
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def mend(self):
        self._state = "up"

    def close(self):
        self.cut()
        with suppress(OSError):
            self._door.shutdown(socket.SHUT_RDWR)
        self._door.close()


@pytest.fixture
def serve(chromium, course):
    """`serve("--token", "x")` serves the course. Its `network()` makes a way to it."""
    with ExitStack() as stack:

        def start(*arguments):
            server = Server(course, *arguments)
            stack.callback(server.stop)

            def network():
                made = Network(server)
                stack.callback(made.close)
                return made

            server.network = network
            return server

        yield start


@pytest.fixture
def visit(serve, open_page):
    """Open a link as a new visitor, and from there a page by its title.

    Chromium logs each request that fails, and here they are meant to. Exceptions still count.
    """
    tabs = []

    def opened(link, title=None, **options):
        tab = open_page(link, live=False, **options)
        tabs.append(tab)
        if title:
            tab.locator(".site-cards a", has_text=title).click()
            tab.wait_live()
        return tab

    yield opened
    for tab in tabs:
        tab.problems[:] = [each for each in tab.problems if not each.startswith("console:")]


@pytest.fixture
def download():
    def saved(page, label, role="button"):
        """The name and the text of the file that the first such button saves."""
        with page.expect_download() as started:
            page.get_by_role(role, name=label).first.click()
        return started.value.suggested_filename, started.value.path().read_text("utf-8-sig")

    return saved
