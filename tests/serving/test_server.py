import socket

import pytest

from rbitlab.cli import main
from rbitlab.serving import server
from rbitlab.serving.classroom.access import Access
from rbitlab.serving.classroom.folder import Folder


@pytest.fixture
def settings(monkeypatch):
    """What the command would serve with. Nothing listens, and nothing is sent."""

    def run(*arguments):
        seen = {}

        async def record(site, host, port, token, *_):
            seen.update(host=host, port=port, token=token)

        monkeypatch.setattr(server, "_run", record)
        monkeypatch.setattr(server.os, "environ", dict(server.os.environ))
        main(["serve", *arguments])
        return seen

    return run


def test_the_default_is_loopback_with_no_token(settings):
    assert settings() == {"host": "127.0.0.1", "port": None, "token": ""}
    assert [settings("--host", host)["token"] for host in ("localhost", "::1", "127.0.0.2")] == [
        ""
    ] * 3


@pytest.mark.parametrize("host", ["0.0.0.0", "", "::", "192.0.2.7", "localhost.example"])
def test_any_other_address_gets_a_fresh_token(settings, host):
    tokens = {settings("--host", host)["token"], settings("--host", host, "--token", "")["token"]}
    assert len(tokens) == 2 and min(map(len, tokens)) >= 16
    assert settings("--host", host, "--token", "chosen")["token"] == "chosen"


def test_a_drawn_token_can_be_typed_from_a_projector():
    drawn = "".join(server.choose_token("0.0.0.0", None) for _ in range(100))
    assert drawn.isalnum() and drawn.islower()
    assert set(drawn).isdisjoint("0o1il") and len(set(drawn)) == 31


def test_a_class_keeps_the_token_and_the_port_that_it_had(settings, tmp_path):
    Access(token="earlier", port=8123).save(Folder(tmp_path))
    arguments = ["--class", str(tmp_path), "--host", "0.0.0.0"]
    assert settings(*arguments).items() >= {"token": "earlier", "port": 8123}.items()
    chosen = settings(*arguments, "--token", "chosen", "--port", "8124")
    assert (chosen["token"], chosen["port"]) == ("chosen", 8124)


def test_the_links_name_this_computer_and_carry_the_token(monkeypatch):
    monkeypatch.setattr(server, "public_ips", lambda: ["192.0.2.7"])
    assert server.links("0.0.0.0", 8000, "a&b c") == [
        f"http://{name}:8000/?token=a%26b%20c"
        for name in ("127.0.0.1", "192.0.2.7", socket.gethostname())
    ]
    assert server.links("::1", 8000, "") == ["http://[::1]:8000/"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--port", "70000"], "no port 70000"),
        (["--max-kernels", "0"], "1 or more"),
        (["--class", __file__], "is a file. Name a folder"),
        (["nowhere"], "no notebooks"),
    ],
)
def test_bad_options_are_explained(settings, arguments, message):
    with pytest.raises(SystemExit, match=message):
        settings(*arguments)


def test_a_busy_port_is_explained(monkeypatch):
    monkeypatch.setattr(server.os, "environ", dict(server.os.environ))
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(SystemExit, match="another --port"),
    ):
        main(["serve", "--no-browser", "--port", str(taken.getsockname()[1])])
