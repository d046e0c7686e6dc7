"""Time the dashboards in Chromium, by the clock on the wall. Needs Linux and the `test` extra."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import nbformat
from load import (
    DESKTOP,
    FIRST_PLOT,
    IDLE,
    bare_voila,
    running_chromium,
    running_server,
    seconds_to_first_plot,
    wait_idle,
)

from rbitlab.serving.pages import NOTEBOOKS, Page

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

    def replaying(explorer, study):
        first = {}
        def replay(**given):
            if (key := repr(explorer.values)) in first:
                return first[key]
            outcome = study(**given)
            if not isinstance(outcome, Iterator):
                return first.setdefault(key, outcome)
            first[key] = next(outcome, None)
            return chain([first[key]], islice(outcome, 1))  # refining goes on while the page paints
        return replay

    def __init__(self, *arguments, original=Explorer.__init__):
        original(self, *arguments)
        self.study = replaying(self, self.study)
        self.rough = self.rough and replaying(self, self.rough)
        seen = {}
        for name in ("draw", "sentence", "notes", "maths", "html"):
            remember(self.view, name, seen)

    Explorer.__init__ = __init__

_replaying()
"""
# From a slider's event until every plot has painted the first answer.
# New stops and known ones alternate. Then come the two ends, and the slider is put back.
MOVE = """async (slider) => {
  const root = slider.closest(".rb-explorer");
  const views = await root.figures, doc = views[0].model.document;
  const run = root.querySelector(".rb-run button"), button = !run.hidden;
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  let patched, painted;
  const apply = doc.apply_json_patch.bind(doc);
  doc.apply_json_patch = (...patch) => { apply(...patch); patched = true; };
  for (const view of views) view.repainted.connect(() => {
    if (patched && !painted.has(view)) painted.set(view, performance.now());
  });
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
  const stops = [], computed = [], replayed = [], ends = [];
  for (let n = 1; n <= 3; n++) {
    const stop = from + n * step * (from - low > high - from ? -1 : 1);
    if (stop < low || stop > high) break;
    stops.push(stop);
    computed.push(await move(stop));
    if (n > 1) replayed.push(await move(stops.at(-2)));
  }
  for (const end of [low, high]) ends.push(await move(end));
  await move(from);
  doc.apply_json_patch = apply;
  return { label: slider.labels[0].textContent, computed, replayed, ends };
}"""
_SAYS = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"


class Panel(NamedTuple):
    """An explorer's times, in seconds. They are None where nothing was repainted."""

    page: Page
    name: str
    sliders: int
    slowest: str  # the label of the slider whose median is highest
    seconds: float | None
    replayed: float | None
    slowest_end: float | None


def _panel(page, name, moves):
    def times(kind, moves):
        return [seconds for move in moves for seconds in move[kind] if seconds]

    medians = {move["label"]: median(times("computed", [move]) or [0]) for move in moves}
    slowest = max(medians, key=medians.get)
    replayed = times("replayed", moves)
    return Panel(
        page,
        name,
        len(moves),
        slowest,
        medians[slowest] or None,
        median(replayed) if replayed else None,
        max(times("ends", moves), default=None),
    )


def sliders(pages):
    """A `Panel` for each explorer on a main path that has a slider and a plot."""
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
                wait_idle(tab)
                is_lesson = page.lesson is not None
                if is_lesson:
                    for heading in tab.locator(".rb-panel summary").all():
                        heading.click()
                for explorer in tab.locator(".rb-explorer:has(.rb-figure:visible)").all():
                    found = explorer.locator("input[type=range]:visible").all()
                    moves = [each.evaluate(MOVE) for each in (found if is_lesson else found[:1])]
                    if moves:
                        yield _panel(page, explorer.get_attribute("data-name"), moves)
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


def uploads(logs):
    """For each log, on a page of its own: the seconds from the upload to the verdict."""
    with running_server() as server, running_chromium() as browser:
        for name, content in logs:
            tab = browser.new_page(viewport=DESKTOP)
            tab.goto(f"{server.url}voila/render/analyze.ipynb")
            wait_idle(tab)
            start = time.monotonic()
            tab.locator("input[type=file]").first.set_input_files(
                {"name": name, "mimeType": "text/csv", "buffer": content}
            )
            verdict = "[data-name=analysis_verdict][data-state=ready] .rb-kicker"
            tab.wait_for_function(_SAYS, arg=[verdict, name], polling=20, timeout=180_000)
            yield time.monotonic() - start
            tab.goto("about:blank")


def serving():
    """Seconds from the command to its link."""
    start = time.monotonic()
    with running_server() as server:
        return time.monotonic() - start, Path(f"/proc/{server.process.pid}/status").read_text()
