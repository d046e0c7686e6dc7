"""Time the dashboards in Chromium, by the clock on the wall. Needs Linux and the `test` extra."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import nbformat
from load import (
    DESKTOP,
    FIRST_PLOT,
    bare_voila,
    running_chromium,
    running_server,
    seconds_to_first_plot,
)

from rbitlab.serving.pages import NOTEBOOKS

IDLE = """() => document.documentElement.dataset.state === "live" && document.querySelector(".rb")
    && !document.querySelector(".rb[data-state=busy]")"""
# The first cell of each page's copy. Settings seen before are then shown with nothing computed:
# the study's first result, its marks and its texts are replayed, which leaves the messages, Bokeh
# and the painting.
REPLAY = """
def _replaying():
    from collections.abc import Iterator
    from itertools import chain, islice
    from rbitlab.widgets.explorer import Explorer

    def remember(view, name, seen):
        make = getattr(view, name)
        def replay(result):
            if (key := (name, id(result))) not in seen:
                answer = make(result)
                kept = ("marks", "title", "_swatches", "_x_values", "_y_values")
                states = [{k: getattr(plot, k) for k in kept} for plot in view.plots]
                seen[key] = result, answer, states
            for plot, state in zip(view.plots, seen[key][2]):
                vars(plot).update(state)
            return seen[key][1]
        setattr(view, name, replay)

    def __init__(self, *arguments, original=Explorer.__init__):
        original(self, *arguments)
        study, first, seen = self.study, {}, {}
        def replay(**given):
            if (key := repr(self.values)) in first:
                return first[key]
            outcome = study(**given)
            results = outcome if isinstance(outcome, Iterator) else iter([outcome])
            first[key] = next(results, None)
            return chain([first[key]], islice(results, 1))  # refining goes on while the page paints
        self.study = replay
        for name in ("draw", "sentence", "notes", "maths", "html"):
            remember(self.view, name, seen)

    Explorer.__init__ = __init__

_replaying()
"""
# From the slider's event until every plot has painted the first answer.
# New stops and known ones alternate.
MOVE = """async (root) => {
  const sliders = [...root.querySelectorAll("input[type=range]")];
  const slider = sliders.find((each) => each.checkVisibility());
  if (!slider || !root.querySelector(".rb-figure")?.parentElement.checkVisibility()) return null;
  const views = await root.figures, doc = views[0].model.document;
  const run = root.querySelector(".rb-run button");
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  let patched, painted;
  const apply = doc.apply_json_patch.bind(doc);
  doc.apply_json_patch = (...patch) => { apply(...patch); patched = true; };
  for (const view of views) view.repainted.connect(() => {
    if (patched && !painted.has(view)) painted.set(view, performance.now());
  });
  const button = !run.hidden;
  async function move(stop) {
    [patched, painted, slider.value] = [false, new Map(), stop];
    const start = performance.now();
    slider.dispatchEvent(new Event("input"));
    if (button) run.click();
    do await pause(30);
    while (root.dataset.state === "busy" || (button && !patched && root.dataset.state === "stale"));
    await new Promise(requestAnimationFrame);
    await pause(80);
    return painted.size ? (Math.max(...painted.values()) - start) / 1000 : null;
  }
  root.querySelector(".rb-figures").scrollIntoView();
  await pause(200);
  const [from, low, high] = [+slider.value, +slider.min, +slider.max];
  const step = Math.max(+slider.step || 1, (high - low) / 50);
  const stops = [], computed = [], replayed = [], begun = performance.now();
  for (let n = 1; n <= 6 && (n <= 3 || performance.now() - begun < 3000); n++) {
    const stop = from + n * step * (from - low > high - from ? -1 : 1);
    if (stop < low || stop > high) break;
    stops.push(stop);
    computed.push(await move(stop));
    if (n > 1) replayed.push(await move(stops.at(-2)));
  }
  return { name: root.dataset.name, button, computed, replayed };
}"""


def sliders(pages):
    """For each explorer with a slider: its page, its name, and median times as is and replayed."""
    with TemporaryDirectory() as folder:
        for page in pages:
            notebook = nbformat.read(NOTEBOOKS / f"{page.name}.ipynb", 4)
            notebook.cells.insert(0, nbformat.v4.new_code_cell(REPLAY))
            nbformat.write(notebook, Path(folder, f"{page.name}.ipynb"))
        with running_server(folder) as server, running_chromium() as browser:
            for page in pages:
                tab = browser.new_page(viewport=DESKTOP)
                tab.set_default_timeout(180_000)
                tab.goto(f"{server.url}voila/render/{page.name}.ipynb")
                for _ in range(2):  # widgets appear one by one
                    tab.wait_for_timeout(500)
                    tab.wait_for_function(IDLE, polling=100)
                for explorer in tab.locator(".rb-explorer").all():
                    found = explorer.evaluate(MOVE) or {}
                    times = [
                        list(filter(None, found.get(kind, []))) for kind in ("computed", "replayed")
                    ]
                    if found:
                        yield (
                            page,
                            found["name"],
                            found["button"],
                            *(each and median(each) for each in times),
                        )
                tab.goto("about:blank")
                tab.close()


def openings(pages, repeats=2):
    """For each page: the median seconds to its first plot, and those of a bare page in between."""
    with running_server() as server, running_chromium() as browser, bare_voila() as bare:
        for url in (bare, f"{server.url}voila/render/{pages[0].name}.ipynb"):
            seconds_to_first_plot(browser, url)  # both servers finish starting
        for page in pages:
            url, ready = (
                f"{server.url}voila/render/{page.name}.ipynb",
                FIRST_PLOT if page.lesson else IDLE,
            )
            ours = median(seconds_to_first_plot(browser, url, ready) for _ in range(repeats))
            yield page, ours, seconds_to_first_plot(browser, bare)


def serving():
    """Seconds from the command to its link."""
    start = time.monotonic()
    with running_server() as server:
        return time.monotonic() - start, Path(f"/proc/{server.process.pid}/status").read_text()
