"""Firefox and WebKit, driven by Selenium. Their tests skip where they are absent, except in CI."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

PATIENCE_S = 90
# Nothing leaves this computer: with no look-up of names, only the server's address can be reached.
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "app.update.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
}
_RECORD_ERRORS = """window.problems = [];
window.addEventListener("error", (event) => window.problems.push(event.message));
window.addEventListener("unhandledrejection", ({ reason }) => window.problems.push(`${reason}`));
window.console.error = (...parts) => window.problems.push(parts.join(" "));"""
# A window does not shrink to a phone's width, but a frame does.
_IN_A_FRAME = """const [src, done] = arguments;
const frame = Object.assign(document.createElement("iframe"), { src, width: 375, height: 740 });
frame.addEventListener("load", () => done(frame));
document.body.replaceChildren(frame);"""
_PLOTTED = """const [root, done] = arguments;
root.figures.then((plots) => done(plots.flatMap((plot) => plot.model.renderers)
    .filter((renderer) => renderer.name === "scatter")
    .map(({ data_source }) => ["x", "y"].map((name) => [...data_source.get_column(name)]))));"""


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]}")
    return path


@contextmanager
def running_firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    options.add_argument("-headless")
    for name, value in FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as driver:
        yield driver


@contextmanager
def virtual_screen():
    """The name of a new display, as WebKitGTK cannot run without one."""
    command = [program("Xvfb"), "-displayfd", "1", "-screen", "0", "1400x1100x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f":{process.stdout.readline().strip()}"
        finally:
            process.terminate()


@contextmanager
def running_webkit():
    installed = Path("/usr/lib").glob("*/webkit2gtk-*/MiniBrowser")
    options = webdriver.WebKitGTKOptions()
    options.binary_location = program("MiniBrowser", *map(str, installed))
    options.add_argument("--automation")
    path = program("WebKitWebDriver")
    with virtual_screen() as display:
        service = webdriver.WebKitGTKService(path, env=os.environ | {"DISPLAY": display})
        with webdriver.WebKitGTK(options, service) as driver:
            yield driver


class Visitor:
    """A Selenium driver (every method of one works here) that waits for what it looks for."""

    def __init__(self, driver, server):
        self.driver, self.server = driver, server

    def __getattr__(self, name):
        return getattr(self.driver, name)

    def until(self, check, message=""):
        wait = WebDriverWait(self.driver, PATIENCE_S, 0.05, [StaleElementReferenceException])
        return wait.until(lambda _: check(), message)

    def open(self, name=None, phone=False):
        """The gallery, or a page with every panel finished."""
        url = self.server.url + (f"voila/render/{name}.ipynb" if name else "")
        self.driver.get(self.server.url if phone else url)
        if phone:
            self.switch_to.frame(self.execute_async_script(_IN_A_FRAME, url))
        self.execute_script(_RECORD_ERRORS)
        if name:
            self.find("html[data-state=live] .rb")
            self.settle()

    def settle(self):
        unfinished = ".rb[data-state=busy], [data-widget]:not(:has(.rb, .rb-deeper))"
        self.until(lambda: not self.find_elements(By.CSS_SELECTOR, unfinished), "still busy")

    def find(self, selector, text="", inside=None):
        """The first visible element that matches and holds the text, once there is one."""

        def first():
            found = (inside or self.driver).find_elements(By.CSS_SELECTOR, selector)
            shown = (each for each in found if each.is_displayed())
            return next((each for each in shown if text in each.get_property("textContent")), None)

        return self.until(first, f"no {selector} with {text!r}")

    def reach(self, element):
        self.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def type_in(self, box, text):
        self.reach(box).click()
        box.send_keys(Keys.END, Keys.BACKSPACE * len(box.get_property("value")), text, Keys.ENTER)

    def drag(self, element, right, down=0):
        actions = ActionChains(self.driver, duration=50).click_and_hold(self.reach(element))
        for _ in range(4):
            actions.move_by_offset(right // 4, down // 4)
        actions.release().perform()

    def press(self, key):
        ActionChains(self.driver).send_keys(key).perform()

    def dots(self, explorer):
        """For each plot that has dots: their x and y, as BokehJS holds them."""
        return self.execute_async_script(_PLOTTED, explorer)

    @property
    def overflow(self):
        """The pixels by which the page is wider than the window."""
        root = "document.documentElement"
        return self.execute_script(f"return {root}.scrollWidth - {root}.clientWidth")


@pytest.fixture(scope="module", params=[running_firefox, running_webkit], ids=["firefox", "webkit"])
def other_browser(request, start_server):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SE_OFFLINE", "true")
        patch.setenv("SE_AVOID_STATS", "true")
        with request.param() as driver, start_server() as server:
            driver.set_window_size(1280, 1000)
            driver.set_script_timeout(PATIENCE_S)
            yield Visitor(driver, server)


@pytest.fixture
def visitor(other_browser):
    """A page fails on an error in its scripts, or on one that it shows."""
    yield other_browser
    problems = other_browser.execute_script(
        """const shown = [...document.querySelectorAll(".rb-error, .site-failure")];
        return [...window.problems, ...shown.map((each) => each.textContent).filter(Boolean)]"""
    )
    other_browser.get("about:blank")
    assert problems == []
