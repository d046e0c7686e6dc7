"""`rbitlab serve`: Voila, cut down to the routes and kernel messages that a page needs."""

import asyncio
import ipaddress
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
from urllib.parse import quote

from jupyter_client.localinterfaces import public_ips
from jupyter_server.base.handlers import FileFindHandler
from jupyter_server.services.kernels.handlers import KernelHandler
from tornado import httpserver, netutil, web
from traitlets.config import Config
from voila.app import Voila
from voila.configuration import VoilaConfiguration
from voila.shutdown_kernel_handler import VoilaShutdownKernelHandler
from voila.static_file_handler import MultiStaticFileHandler
from voila.tornado.kernel_websocket_handler import VoilaKernelWebsocketHandler
from voila.voila_identity_provider import VoilaIdentityProvider

from rbitlab.errors import InputError, require
from rbitlab.serving.common import ONE_THREAD
from rbitlab.serving.handlers import GalleryHandler, Site, SiteHandler, routes
from rbitlab.serving.pages import find_pages

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; frame-ancestors 'self'"
    ),
    "Referrer-Policy": "same-origin",
}


class _OwnKernelOnly(SiteHandler):
    """Hides a kernel from all but the visitor that it was started for."""

    async def prepare(self, **kwargs: Any) -> None:  # type: ignore[override]
        await super().prepare()
        owner = self.site.owners.get(self.path_kwargs["kernel_id"])
        if owner is None or (self.token and owner != self.current_user.username):
            raise web.HTTPError(404)


class _KernelModel(_OwnKernelOnly, KernelHandler):
    pass


class _KernelChannels(_OwnKernelOnly, VoilaKernelWebsocketHandler):
    pass


class _KernelShutdown(_OwnKernelOnly, VoilaShutdownKernelHandler):
    pass


class _Refusal(SiteHandler):
    def initialize(self, status: int) -> None:
        self.status = status

    async def prepare(self, **kwargs: Any) -> None:  # type: ignore[override]
        self.send_error(self.status)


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


def _kernel_config(scratch: str) -> Config:
    config = Config()
    config.KernelSpecManager.kernel_dirs = []  # leaves one kernel: this same Python
    # A restarted kernel would have lost the page's widgets.
    config.KernelRestarter.restart_limit = 0
    config.MappingKernelManager.allow_tracebacks = False
    if sys.platform == "linux":  # forking is unsafe on macOS and missing on Windows
        from rbitlab.serving import kernels

        kernels.warm_up(scratch)
        config.AsyncMappingKernelManager.kernel_manager_class = (
            f"{kernels.__name__}.ForkedKernelManager"
        )
        if len(scratch) < 50:  # sockets that only this user can open, if their paths fit
            config.KernelManager.transport = "ipc"
    return config


def _application(site: Site, token: str, scratch: str) -> web.Application:
    voila = Voila.instance(
        config=_kernel_config(scratch),
        root_dir=str(site.folder),
        token=token,
        log_level=logging.ERROR,
    )
    voila.identity_provider_class = VoilaIdentityProvider
    voila.connection_dir = scratch
    voila.voila_configuration = VoilaConfiguration(parent=voila)
    voila.setup_template_dirs()
    settings = voila.init_settings() | {"rbitlab": site, "headers": _HEADERS}
    # With no token, a page elsewhere could get in by pointing its own host name at this computer.
    settings["allow_remote_access"] = bool(token)
    voila.kernel_manager.allowed_message_types.remove("shutdown_request")
    kernel = r"(?P<kernel_id>[\w-]+)"
    handlers: list[Any] = [
        *routes(site, "/"),
        ("/voila/tree/?", GalleryHandler),
        (f"/api/kernels/{kernel}", _KernelModel),
        (f"/api/kernels/{kernel}/channels", _KernelChannels),
        (f"/voila/api/shutdown/{kernel}", _KernelShutdown),
        ("/voila/static/(.*)", MultiStaticFileHandler, {"paths": voila.static_paths}),
        ("/voila/labextensions/(.*)", FileFindHandler, {"path": voila.labextensions_path}),
        ("/login", _Refusal, {"status": 403}),
        (".*", _Refusal, {"status": 404}),
    ]
    return web.Application(handlers, log_function=lambda _: None, **settings)


async def _run(
    site: Site, host: str, port: int | None, token: str, browser: bool, scratch: str
) -> None:
    sockets = _listen(host, port)
    application = _application(site, token, scratch)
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
