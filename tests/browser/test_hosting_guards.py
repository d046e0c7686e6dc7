"""What a visitor cannot do, tried on servers that these tests start on loopback."""

import http.client
import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.cookies import SimpleCookie
from urllib.parse import urlsplit

import pytest
from jupyter_server.services.kernels.connection.base import serialize_msg_to_ws_v1
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

PAGE = "/voila/render/1_double.ipynb"
BINARY = "v1.kernel.websocket.jupyter.org"


class Visitor:
    """Sends paths exactly as written, and keeps its cookies."""

    def __init__(self, server):
        self.address, self.cookies, self.kernels = urlsplit(server.url).netloc, SimpleCookie(), []

    def headers(self, extra):
        return {
            "Cookie": "; ".join(f"{c.key}={c.coded_value}" for c in self.cookies.values()),
            **extra,
        }

    def request(self, path, method="GET", **headers):
        with closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            connection.request(method, path, headers=self.headers(headers))
            response = connection.getresponse()
            for cookie in response.headers.get_all("Set-Cookie", []):
                self.cookies.load(cookie)
            if response.status == 302:
                return self.request(response.headers["Location"])
            text = response.read().decode(errors="replace")
        self.kernels += re.findall(r'"kernelId": "([\w-]+)"', text)
        return response.status, text

    def socket(self, kernel, protocol=None, **headers):
        url = f"ws://{self.address}/api/kernels/{kernel}/channels?session_id={uuid.uuid4()}"
        protocols = protocol and [protocol]
        return connect(
            url, additional_headers=self.headers(headers), subprotocols=protocols, proxy=None
        )

    def stop(self, kernel, **headers):
        headers["X-XSRFToken"] = self.cookies["_xsrf"].value
        return self.request(f"/voila/api/shutdown/{kernel}", "POST", **headers)[0]


@pytest.fixture(scope="module")
def room(start_server, small_site):
    with start_server(small_site, "--token", "sesame", "--max-kernels", 3) as server:
        yield server


@pytest.fixture
def arrive(room):
    visitors = []

    def arrive():
        visitors.append(visitor := Visitor(room))
        assert visitor.request("/?token=sesame")[0] == 200
        return visitor

    yield arrive
    for visitor in visitors:
        for kernel in visitor.kernels:
            visitor.stop(kernel)


def send(socket, channel, kind, metadata=(), **content):
    header = {
        "msg_id": str(uuid.uuid4()),
        "msg_type": kind,
        "session": "s",
        "username": "",
        "version": "5.3",
    }
    message = {
        "header": header,
        "parent_header": {},
        "metadata": dict(metadata),
        "content": content,
    }
    if socket.subprotocol:
        socket.send(
            serialize_msg_to_ws_v1(message, channel, lambda part: json.dumps(part).encode())
        )
    else:
        socket.send(json.dumps(message | {"channel": channel}))
    return header["msg_id"]


def test_the_printed_link_is_the_only_way_in(room):
    assert room.link == f"{room.url}?token=sesame"
    for path in ["/", PAGE, f"{PAGE}?token=wrong", f"{PAGE}?token="]:
        status, text = Visitor(room).request(path)
        assert status == 403 and "needs the full link" in text and "sesame" not in text
    assert room.kernels() == []


@pytest.mark.parametrize("protocol", [None, BINARY])
def test_a_visitor_cannot_run_code(arrive, tmp_path, protocol):
    visitor, marker = arrive(), tmp_path / "ran"
    visitor.request(PAGE)
    code = f"open({str(marker)!r}, 'w')"
    with visitor.socket(visitor.kernels[0], protocol) as socket:
        kinds = [
            "execute",
            "complete",
            "inspect",
            "history",
            "debug",
            "create_subshell",
            "shutdown",
        ]
        refused = [
            send(
                socket,
                channel,
                f"{kind}_request",
                code=code,
                cursor_pos=1,
                silent=False,
                restart=True,
            )
            for kind in kinds
            for channel in ("shell", "control")
        ]
        last, heard = send(socket, "shell", "kernel_info_request"), [""]
        while not (last in heard[-1] and "kernel_info_reply" in heard[-1]):
            heard.append(str(socket.recv(30)))
    assert not marker.exists()
    assert [request for request in refused if request in "".join(heard)] == []
    for path in [
        "/api/kernels",
        "/api/sessions",
        "/api/terminals",
        f"/api/kernels/{visitor.kernels[0]}/restart",
    ]:
        assert visitor.request(path, "POST")[0] == 404


def test_the_older_protocol_carries_bytes_and_does_not_freeze_the_server(start_server):
    with start_server() as server:
        visitor = Visitor(server)
        visitor.request("/voila/render/01_forgetting_curves.ipynb")
        with visitor.socket(visitor.kernels[0]) as socket:
            control = {"comm_id": "control", "data": {"method": "request_states"}}
            target = "jupyter.widget.control"
            send(socket, "shell", "comm_open", {"version": "1.0.0"}, target_name=target, **control)
            send(socket, "shell", "comm_msg", **control)
            while "update_states" not in (frame := socket.recv(30)):
                pass
            states = json.loads(frame)["content"]["data"]["states"]
            explorer = next(key for key, each in states.items() if "shown" in each["state"])
            ask = {"method": "custom", "content": {"id": "1", "ask": "bokehjs", "with": {}}}
            send(socket, "shell", "comm_msg", comm_id=explorer, data=ask)
            while isinstance(frame := socket.recv(30), str):
                pass
        assert len(frame) > 100_000 and visitor.request("/")[0] == 200


def test_a_visitor_cannot_read_files(arrive, small_site):
    visitor, outside = arrive(), small_site.parent / "outside.txt"
    roots = [
        "",
        "/files",
        "/api/contents",
        "/voila/files",
        "/voila/api/contents",
        "/voila/render",
        "/voila/tree",
    ]
    roots += [
        "/voila/static",
        "/voila/labextensions",
        "/voila/templates/lab/static",
        "/rbitlab/static",
    ]
    names = ["grades.csv", "figure.svg", "../outside.txt", f"../{small_site.name}/1_double.ipynb"]
    names += [str(outside), "../" * 20 + str(outside)[1:], "%2e%2e%2f" * 20 + str(outside)[1:]]
    paths = [f"{root}/{name}" for root in roots for name in names]
    paths += [f"{root}/1_double.ipynb" for root in roots if root != "/voila/render"]
    for path in paths:
        status, text = visitor.request(path)
        assert status in (403, 404) and "PRIVATE" not in text, path
    status, text = visitor.request(f"{PAGE}?template=classic&strip_sources=False")
    assert status == 200 and "PRIVATE" not in text and "sesame" not in text


def test_a_visitor_cannot_find_or_reach_the_kernel_of_another(arrive):
    owner, other = arrive(), arrive()
    owner.request(PAGE)
    (kernel,) = owner.kernels
    for path in ["/api/kernels", "/api/sessions", "/metrics", f"/api/kernels/{kernel}"]:
        assert other.request(path)[0] == other.request(f"{path}?token=sesame")[0] == 404
    with pytest.raises(InvalidStatus, match="404"):
        other.socket(kernel)
    other.request(PAGE)
    assert other.stop(kernel) == 404
    assert owner.request(f"/api/kernels/{kernel}")[0] == 200


def test_a_rush_stops_at_the_cap_and_a_freed_seat_is_given_out(arrive):
    visitors = [arrive() for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda visitor: visitor.request(PAGE), visitors))
    assert sorted(status for status, _ in answers) == [200] * 3 + [503] * 3
    assert all("Every seat is taken" in text for status, text in answers if status == 503)
    seated = next(visitor for visitor in visitors if visitor.kernels)
    assert seated.stop(seated.kernels[0]) == 204
    assert arrive().request(PAGE)[0] == 200


def test_other_web_pages_cannot_use_a_server_that_has_no_token(start_server, small_site, tmp_path):
    (tmp_path / "random.py").write_text("raise SystemExit")  # a stray file where the user stands
    with start_server(small_site, cwd=tmp_path) as server:
        visitor = Visitor(server)
        # These names appear in headers only. Every request goes to the server above.
        assert visitor.request("/", Host="elsewhere.example")[0] == 403
        assert visitor.request(PAGE, Host="elsewhere.example")[0] == 403
        assert (
            visitor.request(PAGE, **{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"})[0]
            == 403
        )
        assert server.kernels() == []
        assert (
            visitor.request(PAGE, **{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})[
                0
            ]
            == 200
        )
        (kernel,) = visitor.kernels
        with pytest.raises(InvalidStatus, match="403"):
            visitor.socket(kernel, Origin="http://elsewhere.example")
        assert visitor.stop(kernel, Origin="http://elsewhere.example") in (403, 404)
        with visitor.socket(kernel, Origin=server.url.rstrip("/")):
            assert visitor.stop(kernel) == 204
