"""Results that pages share. A page here is a namespace with a store of its own, as in a kernel."""

import sys
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

import rbitlab as rb
from rbitlab.plots import View
from rbitlab.serving.pages import NOTEBOOKS
from rbitlab.serving.sharing.fingerprint import fingerprint
from rbitlab.serving.sharing.guard import Guard
from rbitlab.widgets import Text, Upload, explore
from rbitlab.widgets.planner import Planner

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only forked kernels share")

SQUARE = """
POWER = 2
def raised(x):
    return x**POWER
def study(x=3):
    ran()
    return raised(x)
"""


class Server:
    def __init__(self, folder):
        self.results, self.notebooks = folder / "results", folder / "notebooks"
        self.results.mkdir()
        self.notebooks.mkdir()
        self.runs = 0

    def ran(self):
        self.runs += 1

    def page(self, cell, **controls):
        from rbitlab.serving.sharing.store import Store

        # Among the builtins, `ran` is out of a fingerprint's sight.
        builtins = __builtins__ | {"ran": self.ran, "server": self}
        names = {"__name__": "__main__", "__builtins__": builtins, "np": np, "rb": rb}
        exec(cell, names)
        explorer = explore(names["study"], View(), **controls)
        guard = Guard(self.notebooks)
        explorer.slots = Store(self.results, guard)
        return SimpleNamespace(explorer=explorer, names=names, guard=guard)

    def visit(self, cell, **controls):
        return self.page(cell, **controls).explorer.set().wait()

    def stored(self):
        return [path.read_bytes() for path in self.results.glob("*.result")]


@pytest.fixture
def server(tmp_path, monkeypatch):
    # Each of these pages would have its own kernel, and so its own queue of first results.
    monkeypatch.setattr("rbitlab.widgets.explorer._FIRST_RESULT", nullcontext())
    return Server(tmp_path)


def test_the_opening_and_a_preset_run_once_and_other_settings_every_time(server):
    for _ in range(3):
        explorer = server.page(SQUARE, x=(0, 9), presets={"Five": {"x": 5}}).explorer
        assert [explorer.set(x=x).wait() for x in (3, 5, 7)] == [9, 25, 49]
    assert server.runs == 2 + 3 and len(server.stored()) == 2


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [("raised(x)\n", "raised(x) + 1\n", 10), ("x**", "x*", 6), ("= 2", "= 3", 27)]
    + [("x=3", "x=4", 16)],
)
def test_an_edit_to_the_study_a_helper_or_a_constant_shows_at_once(server, old, new, result):
    assert server.visit(SQUARE) == 9
    assert server.visit(SQUARE.replace(old, new)) == result


@pytest.mark.parametrize("name", ["rate.txt", "data/deep/rate.txt"])
def test_an_edit_to_a_file_shows_and_an_older_page_cannot_undo_that(server, name):
    path = server.notebooks / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("old")
    cell = f"""from functools import cache
read = cache(lambda: open({str(path)!r}).read())
read()
def study():
    return read()"""
    older = server.page(cell).explorer
    assert server.visit(cell) == "old"
    path.write_text("newer")
    assert older.set().wait() == "old"
    assert server.visit(cell) == "newer"


def test_a_page_whose_state_differs_neither_gets_nor_spoils_the_others_result(server):
    assert server.visit(SQUARE) == 9
    changed = server.page(SQUARE)
    changed.names["POWER"] = 3  # as a listener of another explorer might
    assert changed.explorer.set().wait() == 27
    assert server.visit(SQUARE) == 9


def test_a_page_gets_its_own_copy_with_the_same_models_in_it(server):
    cell = """
mine = rb.Model("Mine", rb.EF.recall.func(rb.Param("rate", 0.1) * rb.memory.symbols.dt))
def study():
    ran()
    return [rb.EF, mine, mine["rate"], rb.PA.with_rt().timing.family]"""
    server.visit(cell).clear()
    page = server.page(cell)
    catalog, mine, rate, family = page.explorer.set().wait()
    assert server.runs == 1
    assert catalog is rb.EF and mine is page.names["mine"] and rate is mine["rate"]
    assert family is rb.PA.with_rt().timing.family


def test_nothing_is_shared_after_an_upload(server):
    cell = """
from functools import cache
memory = cache(lambda: [])  # out of a fingerprint's sight
def study(files):
    memory().extend(files)
    return list(memory())"""
    explorer = server.page(cell, files=Upload()).explorer
    explorer.on_chunk("files", 0, 0, b"PRIVATE")
    assert explorer.set(files=["log.csv"]).wait() == [("log.csv", b"PRIVATE")]
    assert explorer.set(files=[]).wait() == [("log.csv", b"PRIVATE")]
    assert server.stored() == []
    assert server.visit(cell, files=Upload()) == []


def test_nothing_is_shared_after_typing_but_a_presets_text_is(server):
    cell = "def study(note='Hello'):\n    return note"
    explorer = server.page(cell, note=Text(), presets={"Bye": {"note": "Bye"}}).explorer
    for note in ("Bye", "PRIVATE", "Hello"):
        assert explorer.set(note=note).wait() == note
    (stored,) = server.stored()
    assert b"Bye" in stored


@pytest.mark.parametrize(
    "draw",
    [
        "np.random.default_rng().random()",
        "np.random.random()",
        "rb.simulate(rb.EF, rb.EF.defaults, rb.Schedule.evenly_spaced(3, 60), 50).correct.tolist()",
        "random.random()",
        "time.time_ns()",
        "shared_rng.random()",
    ],
)
def test_an_unseeded_result_is_not_shared(server, monkeypatch, draw):
    # This puts the real function back afterwards.
    monkeypatch.setattr(np.random.bit_generator, "randbits", np.random.bit_generator.randbits)
    cell = f"""import random, time
shared_rng = np.random.default_rng(1)
def study():
    return {draw}"""
    page = server.page(cell)
    page.guard.watch_seeds()
    page.explorer.set().wait()
    assert server.stored() == []


def test_a_study_with_a_side_effect_runs_on_every_page(server):
    for _ in range(2):
        page = server.page("log = []\ndef study():\n    log.append(1)")
        page.explorer.set().wait()
        assert page.names["log"] == [1]


def test_a_result_that_cannot_be_stored_or_read_is_computed(server):
    for _ in range(2):
        assert server.visit("def study():\n    return lambda: 7")() == 7
    server.visit(SQUARE)
    (path,) = server.results.glob("*.result")
    path.write_bytes(path.read_bytes()[:-3])
    assert server.visit(SQUARE) == 9
    for path in server.results.iterdir():
        path.unlink()
    server.results.rmdir()
    assert server.visit(SQUARE) == 9


HELD = """
def study(progress):
    ran()
    while not server.release.wait(0.01):
        progress(0.4)
    yield "rough"
    yield "exact"
"""


def rush(server, visitors):
    """The first page is computing, and all the others are following its progress."""
    server.release = threading.Event()
    explorers = [server.page(HELD).explorer for _ in range(visitors)]
    for explorer in explorers:
        following = threading.Event()
        explorer.observe(lambda news, e=following: news.new["fraction"] and e.set(), "status")
        explorer.set()
        assert following.wait(60) and explorer.status["fraction"] == 0.4
    return explorers


def test_of_many_who_arrive_together_one_computes_and_the_others_wait(server):
    explorers = rush(server, 8)
    server.release.set()
    assert [explorer.wait() for explorer in explorers] == ["exact"] * 8
    assert server.runs == 1


def test_those_who_wait_see_a_rough_answer_and_later_visitors_do_not(server):
    cell = "def study():\n    server.release.wait(30)\n    return 'exact'"
    server.release, roughs = threading.Event(), threading.Semaphore(0)

    def rough():
        roughs.release()
        return "rough"

    explorers = [server.page(cell, rough=rough).explorer.set() for _ in range(3)]
    assert all(roughs.acquire(timeout=10) for _ in explorers)
    server.release.set()
    assert [explorer.wait() for explorer in explorers] == ["exact"] * 3
    assert server.visit(cell, rough=rough) == "exact" and not roughs.acquire(blocking=False)


def test_cancel_stops_only_that_visitors_page(server):
    computing, waiting, *others = rush(server, 4)
    for explorer in (waiting, computing):
        explorer.on_cancel()
        assert explorer.wait() is None
    server.release.set()
    assert [explorer.wait() for explorer in others] == ["exact"] * 2
    assert server.runs == 2


def test_the_planner_shares_its_search_and_its_forecast(server, monkeypatch):
    from rbitlab.serving.sharing.store import Store

    def visit(preset):
        planner = Planner()
        planner.runs = 1000
        planner.slots = Store(server.results, Guard(server.notebooks))
        forecast = planner.set(**planner.presets[preset]).wait()
        return forecast.plan.to_json(), forecast.finished, planner.shown["html"], planner.values

    presets = list(Planner().presets)
    first = list(map(visit, presets))
    monkeypatch.delattr("rbitlab.planning.optimizer.Optimizer.best")
    monkeypatch.delattr("rbitlab.planning.forecast.final_power")
    assert list(map(visit, presets)) == first


def test_a_study_that_can_reach_a_widget_has_no_fingerprint(server):
    page = server.page("def study():\n    return other.result")
    assert fingerprint(page.names["study"], {})
    page.names["other"] = page.explorer
    assert fingerprint(page.names["study"], {}) is None


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("[0-9]*.ipynb")), ids=lambda path: path.stem)
def test_every_study_of_a_lesson_can_be_shared(path, run_notebook, monkeypatch):
    monkeypatch.setattr("rbitlab.serving.sharing.fingerprint._NOTEBOOK", path.stem)
    explorers = run_notebook(path, lab=False)[0]
    assert [each.name for each in explorers if not fingerprint(each.study, each.arguments())] == []
