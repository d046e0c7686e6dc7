"""The frame around a page, and the life of its kernel."""

import os
import re
import signal
import subprocess
import sys

import psutil
import pytest
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def site(chromium, start_server, small_site):
    with start_server(small_site) as server:
        yield server


def kernel_of(page):
    return psutil.Process(int(re.search(r"pid (\d+)", page.inner_text("main"))[1]))


def test_the_gallery_starts_no_kernel_and_keeps_titles_as_text(site, open_page):
    page = open_page(site.url, live=False)
    expect(page.locator("#lessons h3")).to_have_text(["Doubling", "<script>alert(1)</script>"])
    assert site.kernels() == []
    page.get_by_role("link", name="Start learning").click()
    expect(page.wait_live().locator("[rel=next]")).to_contain_text("<script>alert(1)</script>")


def test_a_page_is_live_in_this_python_and_its_kernel_ends_with_the_tab(site, open_page, until):
    page = open_page("1_double", server=site)
    page.type_in(page.get_by_label("Number"), "21", then=None)
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("Twice is 42")
    expect(page.locator("main")).to_contain_text(f"{sys.executable} threads 1")
    expect(page.locator("h1 mjx-container")).to_be_visible()
    assert "For JupyterLab" not in page.content() and "PRIVATE" not in page.content()
    expect(page.locator(".site-lost, .site-loading").locator("visible=true")).to_have_count(0)

    first = kernel_of(page)
    second = kernel_of(page.reload())
    until(lambda: not first.is_running(), timeout=15)
    assert second.is_running()
    with page.expect_event("close"):
        page.close(run_before_unload=True)
    until(lambda: not second.is_running(), timeout=15)


def test_widgets_appear_however_late_their_state_arrives(site, open_page):
    # The widget manager polls for a model for 2 s. Here that always ends as the state arrives.
    late = """const now = Date.now, wait = setTimeout;
        Date.now = () => now() + (window.jupyterapp?.widgetManager?.restoredStatus ? 2000 : 0);
        window.setTimeout = (action, ms, ...rest) =>
            wait(action, ms === 100 ? 1500 : ms, ...rest);"""
    page = open_page("1_double", server=site, before=lambda page: page.add_init_script(late))
    expect(page.get_by_label("Number")).to_be_visible(timeout=10_000)


def test_a_failing_cell_is_reported_without_its_traceback(site, open_page):
    page = open_page("2_broken", server=site)
    expect(page.get_by_role("alert")).to_contain_text("failed to start")
    assert "PRIVATE" not in page.content()


def test_a_dead_kernel_is_replaced_unasked_but_not_without_end(site, open_page):
    page = open_page("1_double", server=site)
    page.evaluate(
        "sessionStorage['rbitlab-place'] = JSON.stringify({ reloads: [Date.now(), Date.now()] })"
    )
    with page.expect_navigation():
        kernel_of(page).kill()
    kernel_of(page.wait_live()).kill()
    expect(page.get_by_role("alert")).to_contain_text("stopped several times")
    with page.expect_navigation():
        page.get_by_role("button", name="Reload").click()
    assert kernel_of(page.wait_live()).is_running()
    page.problems.clear()  # the browser logs the requests that failed meanwhile


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("visited", [False, True], ids=["while starting", "after a visit"])
def test_the_terminal_shows_only_the_link_up_to_ctrl_c(visited, small_site, open_page):
    command = [sys.executable, "-Pm", "rbitlab", "serve", small_site, "--no-browser", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    ) as server:
        try:
            link = re.search(r"http\S+", server.stdout.readline())[0]
            if visited:
                open_page(f"{link}voila/render/1_double.ipynb").goto("about:blank")
            else:
                open_page(link, live=False)  # The gallery does not wait for the kernels' imports.
        finally:
            os.killpg(server.pid, signal.SIGINT)  # as a terminal does
        assert server.stdout.read() == "Press Ctrl+C to stop.\n"


def test_stopping_the_server_raises_the_banner_and_leaves_nothing_running(site, open_page, until):
    page = open_page("1_double", server=site)
    family = psutil.Process(site.process.pid).children(recursive=True)
    site.process.terminate()
    expect(page.get_by_role("alert")).to_contain_text("Connection lost")
    assert site.process.wait(20) == 0

    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    until(lambda: not any(map(running, family)))
    page.close()
    page.problems.clear()
