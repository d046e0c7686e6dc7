"""The web application: Voila, cut down to the routes and kernel messages that a page needs."""

import logging
import sys
from pathlib import Path
from typing import Any

from jupyter_server.base.handlers import FileFindHandler
from jupyter_server.services.kernels.handlers import KernelHandler
from tornado import web
from tornado.websocket import WebSocketHandler
from traitlets.config import Config
from voila.app import Voila
from voila.configuration import VoilaConfiguration
from voila.shutdown_kernel_handler import VoilaShutdownKernelHandler
from voila.static_file_handler import MultiStaticFileHandler
from voila.tornado.kernel_websocket_handler import VoilaKernelWebsocketHandler
from voila.voila_identity_provider import VoilaIdentityProvider

from rbitlab.serving.compression import with_compression
from rbitlab.serving.handlers import GalleryHandler, Site, SiteHandler, routes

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
    def write_message(self, message: Any, binary: bool = False) -> Any:
        """Voila reads all bytes by the newer protocol, and loops without end on the older one's.

        A page falls back to the older one when its first connection fails.
        """
        if self.selected_subprotocol:
            return super().write_message(message, binary)
        return WebSocketHandler.write_message(self, message, binary)


class _KernelShutdown(_OwnKernelOnly, VoilaShutdownKernelHandler):
    pass


class _Refusal(SiteHandler):
    def initialize(self, status: int) -> None:
        self.status = status

    async def prepare(self, **kwargs: Any) -> None:  # type: ignore[override]
        self.send_error(self.status)


def _kernel_config(scratch: str) -> Config:
    config = Config()
    config.KernelSpecManager.kernel_dirs = []  # leaves one kernel: this same Python
    # A restarted kernel would have lost the page's widgets.
    config.KernelRestarter.restart_limit = 0
    config.MappingKernelManager.allow_tracebacks = False
    if sys.platform == "linux":  # forking is unsafe on macOS and missing on Windows
        from rbitlab.serving import kernels

        kernels.warm_up(scratch)
        config.ForkedKernelManager.results_folder = scratch
        config.AsyncMappingKernelManager.kernel_manager_class = (
            f"{kernels.__name__}.ForkedKernelManager"
        )
        if len(scratch) < 50:  # sockets that only this user can open, if their paths fit
            config.KernelManager.transport = "ipc"
    return config


def make_application(site: Site, token: str, scratch: str) -> web.Application:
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
    handlers = [with_compression(rule, Path(scratch)) for rule in handlers]
    settings["compress_response"] = True  # for the pages themselves, which are made for each visit
    # Each widget brings its script and its styles through the kernel's connection.
    settings["websocket_compression_options"] = {"compression_level": 3}
    return web.Application(handlers, log_function=lambda _: None, **settings)
