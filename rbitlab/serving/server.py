"""`rbitlab serve`: listen, print the links, and stop when asked."""

import asyncio
import hashlib
import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import segno
from jupyter_client.localinterfaces import public_ips
from tornado import httpserver, httputil, netutil, websocket

from rbitlab.errors import InputError, require
from rbitlab.serving.application import make_application
from rbitlab.serving.classroom.access import Access
from rbitlab.serving.classroom.folder import Folder
from rbitlab.serving.classroom.instructor import instructor_routes
from rbitlab.serving.classroom.room import Room
from rbitlab.serving.classroom.store import MOST_BYTES, Store
from rbitlab.serving.classroom.students import student_routes
from rbitlab.serving.common import ONE_THREAD, is_loopback
from rbitlab.serving.handlers import Site
from rbitlab.serving.pages import find_pages

# Students type the link from a projector, so a token has no capitals, and none of 0, o, 1, i and l.
_TOKEN_LETTERS = "23456789abcdefghjkmnpqrstuvwxyz"
_TOKEN_LENGTH = 16  # 79 bits


def choose_token(host: str, token: str | None) -> str:
    """The secret in the link. There is always one where others on the network can reach us."""
    if token or is_loopback(host):
        return token or ""
    return "".join(secrets.choice(_TOKEN_LETTERS) for _ in range(_TOKEN_LENGTH))


def links(host: str, port: int, token: str) -> list[str]:
    """First a link that works on this computer, and then any more that work from the room."""
    here = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host)
    names = [here, *public_ips(), socket.gethostname()] if here else [host]
    query = f"?token={quote(token, safe='')}" if token else ""
    hosts = [f"[{name}]" if ":" in name else name for name in names]  # IPv6 goes in brackets
    return [f"http://{each}:{port}/{query}" for each in hosts]


def _listen(host: str, port: int | None) -> list[socket.socket]:
    try:
        return netutil.bind_sockets(8866 if port is None else port, host)
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        message = (
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        )
        raise InputError(message) from error


def _begin_class(room: Room, access: Access, urls: list[str]) -> str:
    """Keep what the links are made of, and print them. Returns the instructor's."""
    access.port = urlsplit(urls[0]).port
    access.save(room.store.folder)
    room.links = urls[1:] or urls
    print(f"\nFor the students: {room.links[0]}")
    # Half blocks make a code that fits the window, but only in Unicode.
    compact = (sys.stdout.encoding or "").lower().startswith("utf")
    segno.make_qr(room.links[0]).terminal(compact=compact, border=2)
    if is_loopback(urlsplit(room.links[0]).hostname or ""):
        print("Only this computer can open it. For a room, add --host 0.0.0.0.")
    own = httputil.url_concat(
        urlsplit(urls[0])._replace(path="/instructor").geturl(), {"key": access.key}
    )
    print(f"\nFor the instructor alone: {own}")
    print(f"Submissions are kept in {room.store.folder.path}\n")
    return own


def _report(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A message that was on its way to a tab that has closed is no news."""
    if not isinstance(context.get("exception"), websocket.WebSocketClosedError):
        loop.default_exception_handler(context)


async def _run(
    site: Site,
    host: str,
    port: int | None,
    token: str,
    browser: bool,
    scratch: str,
    room: Room | None,
) -> None:
    sockets = _listen(host, port)
    application = make_application(site, token, scratch)
    if token:  # A visitor's cookie then lasts as long as the token, also across a restart.
        application.settings["cookie_secret"] = hashlib.sha256(token.encode()).digest()
    if room:
        application.add_handlers(".*", student_routes(site, room) + instructor_routes(site, room))
    # Uploads go over the websocket. A class reads a little past its limit, to say why it refuses.
    largest_body = 2 * MOST_BYTES if room else 2**16
    server = httpserver.HTTPServer(application, max_body_size=largest_body)
    server.add_sockets(sockets)
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(_report)
    for signum in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signum, lambda *_: loop.call_soon_threadsafe(stop.set))
    url, *others = links(host, sockets[0].getsockname()[1], token)
    print(f"rbitlab is at {url}", *others, sep="\n  or, from the room, ")
    if room and room.access:
        url = _begin_class(room, room.access, [url, *others])
    print("Press Ctrl+C to stop.", flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    await stop.wait()
    server.stop()
    await application.settings["kernel_manager"].shutdown_all(now=True)


def serve(
    folder: Path,
    host: str,
    port: int | None,
    token: str | None,
    max_kernels: int,
    browser: bool,
    class_folder: Path | None = None,
) -> None:
    """Serve a folder of notebooks until interrupted.

    Parameters
    ----------
    folder : Path
        Holds the notebooks.
    host : str
        The address to listen on. "0.0.0.0" serves a room.
    port : int or None
        None takes 8866, or any free port if that is in use.
    token : str or None
        The secret in the link. None draws one, unless only this computer can connect.
    max_kernels : int
        The most pages that may be open at once.
    browser : bool
        Whether to open the gallery in a browser, or for a class the instructor's page.
    class_folder : Path or None
        Where a class's submissions are kept, with the port and the token that it last had.
        With None, nothing is stored.
    """
    require(
        port is None or 0 <= port < 2**16,
        f"There is no port {port}. Choose one from 1024 to 65535.",
    )
    require(max_kernels > 0, "--max-kernels must be 1 or more.")
    find_pages(folder)
    site = Site(folder.resolve(), "/", "/voila/render/", max_kernels)
    room = None
    if class_folder:
        kept = Folder(class_folder.resolve())
        access = Access.of(kept)
        room = Room(Store(kept), access)
        site.class_id = access.id
        # A browser's storage belongs to the address, so a class must come back at the same one.
        port = access.port if port is None else port
        token = access.token = choose_token(host, token or access.token)
    logging.getLogger("tornado.general").setLevel(logging.ERROR)  # a refused request is no news
    with tempfile.TemporaryDirectory(prefix="rbitlab-") as scratch:
        os.environ.update(ONE_THREAD)
        os.environ["IPYTHONDIR"] = scratch  # no start-up scripts, and no history kept
        os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # silences a notice about debugging
        asyncio.run(_run(site, host, port, choose_token(host, token), browser, scratch, room))
