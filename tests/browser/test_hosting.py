"""A lesson in each way of hosting: a room, a Jupyter server like Binder's, and JupyterHub."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect


def free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


@contextmanager
def running(module, *arguments, home, ready):
    """Run a server with an empty home folder. It has started once it logs `ready`."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"HOME": str(home), "PATH": path, "PYTHONUNBUFFERED": "1"}
    log = home / "log.txt"
    with log.open("w") as file:
        command = [sys.executable, "-m", module, *arguments]
        process = psutil.Popen(command, cwd=home, env=env, stdout=file, stderr=subprocess.STDOUT)
    try:
        yield lambda: ready in log.read_text()
    finally:
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
        print(log.read_text())


def use_the_first_lesson(page):
    """Lesson 1, as the opening lesson has neither maths nor a slider to check."""
    assert "00_" in page.get_by_role("link", name="Start learning").get_attribute("href")
    page.locator("a[href*='01_forgetting_curves']").first.click()
    expect(page.wait_live().locator(".site-prose mjx-container").first).to_be_visible()
    before = str(page.plotted("scatter"))
    page.locator("input[type=range]").first.press("End")
    page.until(lambda: str(page.plotted("scatter")) != before)


def hand_in_a_file(page, base):
    """The student's download goes to the instructor's page, which here is on the same server."""
    page.locator("a[href*='01_forgetting_curves']").first.click()
    page.wait_live().locator(".rb-Prediction button").first.click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download my answers").click()
    page.goto(f"{base}rbitlab/instructor")
    page.locator("#upload").set_input_files([saved.value.path()] * 2)
    expect(page.get_by_text("1 added, 1 already here, 0 refused.")).to_be_visible()
    page.get_by_role("link", name="Votes").click()
    page.get_by_label("Lesson").select_option("01_forgetting_curves")
    page.get_by_role("button", name="Reveal the votes").click()
    expect(page.locator(".class-votes b").first).to_have_text("1")
    page.get_by_role("link", name="Files").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Forget all the files").click()
    expect(page.locator("#count")).to_have_text("0 students")


def visit_and_leave(page, base):
    def kernels():
        return page.evaluate(
            """(url) => fetch(url, {
                    headers: {"X-XSRFToken": document.cookie.match(/_xsrf=([^;]*)/)?.[1]}})
                .then((response) => response.json())""",
            f"{base}api/kernels",
        )

    use_the_first_lesson(page)
    assert page.url.startswith(f"{base}rbitlab/01_")
    assert len(kernels()) == 1
    page.get_by_role("link", name="rbitlab", exact=True).click()
    expect(page.get_by_role("heading", name="Lessons", exact=True)).to_be_visible()
    page.until(lambda: kernels() == [], timeout=15)
    hand_in_a_file(page, base)


def test_in_a_room_over_plain_http(open_page, start_server, until):
    with start_server("--token", "sesame") as server:
        page = open_page(server.link.replace("127.0.0.1", "room.test"), live=False)
        assert not page.evaluate("isSecureContext")
        use_the_first_lesson(page)
        page.goto("about:blank")
        until(lambda: not server.kernels(), timeout=15)


def test_under_a_base_url_with_a_token(open_page, until, tmp_path):
    (port,) = free_ports(1)
    base = f"http://127.0.0.1:{port}/user/some-one/"
    options = [
        "--ip=127.0.0.1",
        f"--port={port}",
        "--ServerApp.base_url=/user/some-one/",
        "--allow-root",
    ]
    options += ["--IdentityProvider.token=sesame", "--ServerApp.port_retries=0"]
    with running("jupyter_server", *options, home=tmp_path, ready="is running at") as started:
        until(started, timeout=60)
        for path in ("", "instructor", "instructor/answers.csv"):
            assert "/login" in open_page(f"{base}rbitlab/{path}", live=False).url
        page = open_page(f"{base}rbitlab", "token=sesame", live=False)
        visit_and_leave(page, base)


@pytest.mark.skipif(sys.platform == "win32", reason="JupyterHub does not run on Windows")
@pytest.mark.slow
def test_under_jupyterhub(open_page, until, tmp_path):
    public, hub, proxy = (f"http://127.0.0.1:{port}" for port in free_ports(3))
    config = {
        "JupyterHub": {
            "bind_url": public,
            "hub_bind_url": hub,
            "authenticator_class": "dummy",
            "spawner_class": "simple",
        },
        "ConfigurableHTTPProxy": {"api_url": proxy},
        "Authenticator": {"allow_all": True},
        "SimpleLocalProcessSpawner": {"home_dir_template": f"{tmp_path}/{{username}}"},
        "Spawner": {"default_url": "/rbitlab/", "args": ["--allow-root"], "http_timeout": 90},
    }
    (tmp_path / "hub.json").write_text(json.dumps(config))
    with running("jupyterhub", "-f", "hub.json", home=tmp_path, ready="is now running") as started:
        until(started, timeout=60)
        page = open_page(f"{public}/hub/login", live=False)
        page.type_in(page.get_by_label("Username"), "student", then=None)
        page.type_in(page.get_by_label("Password"), "any", then=None)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{public}/user/student/rbitlab/**")
        page.problems.clear()  # those of the hub's own pages
        visit_and_leave(page, f"{public}/user/student/")
        # The proxy written in Python drops the websocket's subprotocol. The page then
        # connects without one.
        page.problems[:] = [
            problem for problem in page.problems if "Sec-WebSocket-Protocol" not in problem
        ]
