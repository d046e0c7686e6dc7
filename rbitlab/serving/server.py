"""`rbitlab serve`: listen, print the links, and stop when asked."""

import asyncio
import ipaddress
import logging
import os
import secrets
import signal
import socket
import tempfile
import threading
import webbrowser
from pathlib import Path
from urllib.parse import quote

from jupyter_client.localinterfaces import public_ips
from tornado import httpserver, netutil

from rbitlab.errors import InputError, require
from rbitlab.serving.application import make_application
from rbitlab.serving.common import ONE_THREAD
from rbitlab.serving.handlers import Site
from rbitlab.serving.pages import find_pages


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def choose_token(host: str, token: str | None) -> str:
    """The secret in the link. There is always one where others on the network can reach us."""
    return token or ("" if is_loopback(host) else secrets.token_urlsafe(12))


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


async def _run(
    site: Site, host: str, port: int | None, token: str, browser: bool, scratch: str
) -> None:
    sockets = _listen(host, port)
    application = make_application(site, token, scratch)
    # Uploads go over the websocket, so no request needs a large body.
    server = httpserver.HTTPServer(application, max_body_size=2**16)
    server.add_sockets(sockets)
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    for signum in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signum, lambda *_: loop.call_soon_threadsafe(stop.set))
    url, *others = links(host, sockets[0].getsockname()[1], token)
    print(f"rbitlab is at {url}", *others, sep="\n  or, from the room, ")
    print("Press Ctrl+C to stop.", flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    await stop.wait()
    server.stop()
    await application.settings["kernel_manager"].shutdown_all(now=True)


def serve(
    folder: Path, host: str, port: int | None, token: str | None, max_kernels: int, browser: bool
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
        Whether to open the gallery in a browser.
    """
    require(
        port is None or 0 <= port < 2**16,
        f"There is no port {port}. Choose one from 1024 to 65535.",
    )
    require(max_kernels > 0, "--max-kernels must be 1 or more.")
    find_pages(folder)
    site = Site(folder.resolve(), "/", "/voila/render/", max_kernels)
    logging.getLogger("tornado.general").setLevel(logging.ERROR)  # a refused request is no news
    with tempfile.TemporaryDirectory(prefix="rbitlab-") as scratch:
        os.environ.update(ONE_THREAD)
        os.environ["IPYTHONDIR"] = scratch  # no start-up scripts, and no history kept
        os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # silences a notice about debugging
        asyncio.run(_run(site, host, port, choose_token(host, token), browser, scratch))
