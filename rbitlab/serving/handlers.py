"""The gallery and the pages. The same routes serve `rbitlab serve`, Binder and JupyterHub."""

import asyncio
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jupyter_core.utils import ensure_async
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.services.contents.filemanager import FileContentsManager
from tornado import web
from tornado.ioloop import IOLoop
from tornado.iostream import StreamClosedError
from traitlets.config import Config
from voila.configuration import VoilaConfiguration
from voila.notebook_renderer import NotebookRenderer
from voila.utils import get_page_config

from rbitlab import glossary
from rbitlab.serving.common import ONE_THREAD, STATIC, TEMPLATE_FOLDER, TEMPLATES
from rbitlab.serving.pages import Page, find_pages

_EXTENSIONS = [
    "anywidget",
    "@jupyter-widgets/jupyterlab-manager",
    "@voila-dashboards/widgets-manager8",
]
_WIDGETS = Path(__file__).parents[1] / "widgets"
_COMMON_SCRIPT = [
    *(_WIDGETS / name for name in ("shared.js", "kept.js", "room.js", "work.js")),
    STATIC / "common.js",
]
_SECONDS_TO_CONNECT = 120
_SECONDS_TO_RECONNECT = 30


@dataclass
class Site:
    """A folder of notebooks as one server shows it, and the kernels that are running for it."""

    folder: Path
    gallery_url: str
    pages_url: str
    max_kernels: int = 40
    class_id: str = ""  # of the class that students' answers are sent to, if there is one
    # By kernel, the visitor that it was started for.
    owners: dict[str, str] = field(default_factory=dict)
    # Held from counting the kernels until starting one, so that a rush cannot pass the limit.
    start_lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def glossary_url(self) -> str:
        return f"{self.gallery_url}glossary"

    def free_seats(self, manager: Any) -> int:
        return self.max_kernels - sum(kernel_id in manager for kernel_id in self.owners)


class _Notebooks(FileContentsManager):
    def mark_trusted_cells(self, nb: Any, path: str = "") -> None:
        """Stored outputs are never shown, so skip the database of signatures in the home folder."""


class SiteHandler(JupyterHandler):
    """Answers with the site's templates, also for an error."""

    @property
    def site(self) -> Site:
        return self.settings["rbitlab"]

    async def prepare(self, **kwargs: Any) -> None:  # type: ignore[override]
        # People add "?group=A" to a link that has a question mark already.
        query = self.request.query
        if self.request.method == "GET" and "?group=" in query:
            self.redirect("?" + query.replace("?group=", "&group="))
        else:
            await super().prepare()

    def show(self, template: str, **values: Any) -> None:
        self.finish(
            TEMPLATES.get_template(template).render(site=self.site, base=self.base_url, **values)
        )

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        self.show("problem.html", status=status_code)


class GalleryHandler(SiteHandler):
    """Lists the pages, and starts no kernel."""

    @web.authenticated
    def get(self) -> None:
        self.xsrf_token  # noqa: B018 (sets the cookie that lets the page's scripts post)
        self.show("gallery.html", pages=find_pages(self.site.folder))


class GlossaryHandler(SiteHandler):
    """Lists every term, and starts no kernel."""

    @web.authenticated
    def get(self) -> None:
        self.show("glossary.html", terms=glossary.terms())


class StatusHandler(SiteHandler):
    """Tells a page whether its kernel is still there, and whether a reload would find a seat."""

    @web.authenticated
    def get(self) -> None:
        manager: Any = self.kernel_manager
        status = {"seats": self.site.free_seats(manager)}
        if kernel_id := self.get_argument("kernel", ""):
            owner = self.site.owners.get(kernel_id)
            own = owner == self.current_user.username or (owner and not self.token)
            running = bool(own) and kernel_id in manager
            status["running"] = running
            status["connected"] = running and manager.kernel_model(kernel_id)["connections"] > 0
            status["seats"] += running  # a reload gives that one back
        self.finish(status)


class PageHandler(SiteHandler):
    """Runs a notebook in a kernel of its own, and sends each cell as it is ready."""

    @web.authenticated
    async def get(self, name: str) -> None:
        pages = find_pages(self.site.folder)
        page = next((page for page in pages if page.name == name), None)
        if page is None:
            raise web.HTTPError(404)
        # Another site may link here, but not start kernels unseen, as by an image or a frame.
        elsewhere = self.request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if elsewhere and self.request.headers.get("Sec-Fetch-Dest") != "document":
            raise web.HTTPError(403)
        renderer = await self._renderer(page, pages)
        kernel_id = await self._start_kernel(renderer.notebook.metadata.kernelspec.name)
        self.set_header("Cache-Control", "no-store")
        self.xsrf_token  # noqa: B018 (sets the cookie that lets a closing tab stop its kernel)
        seconds_left = 0
        try:
            kernel = self.kernel_manager.get_kernel(kernel_id)
            with suppress(StreamClosedError):
                async for html, _ in renderer.generate_content_generator(kernel_id, kernel):
                    self.write(html)
                    await self.flush()
                seconds_left = _SECONDS_TO_CONNECT
        finally:
            if renderer.kernel_started:
                renderer.executor.kc.stop_channels()
            IOLoop.current().spawn_callback(self._release, kernel_id, seconds_left)

    async def _release(self, kernel_id: str, seconds_left: float) -> None:
        await _stop_when_abandoned(self.kernel_manager, kernel_id, seconds_left)
        del self.site.owners[kernel_id]

    async def _renderer(self, page: Page, pages: list[Page]) -> NotebookRenderer:
        voila = VoilaConfiguration(extension_allowlist=_EXTENSIONS, allow_template_override="NO")
        page_config = get_page_config(self.base_url, {}, self.log, voila)
        # Without these two, Voila uses the MathJax that it ships with and not one from the network.
        page_config.update(fullMathjaxUrl=None, mathjaxConfig=None)
        renderer = NotebookRenderer(
            voila_configuration=voila,
            traitlet_config=Config(),
            notebook_path=f"{page.name}.ipynb",
            template_paths=[str(TEMPLATE_FOLDER)],
            contents_manager=_Notebooks(root_dir=str(self.site.folder)),
            kernel_spec_manager=self.kernel_spec_manager,
            base_url=self.base_url,
            page_config=page_config,
        )
        await renderer.initialize()
        cells = renderer.notebook.cells
        cells[:] = [cell for cell in cells if "lab-only" not in cell.metadata.get("tags", [])]
        renderer.exporter.environment.globals.update(
            site=self.site,
            base=self.base_url,
            page=page,
            pages=pages,
            definitions=glossary.definitions(),
        )
        return renderer

    async def _start_kernel(self, name: str) -> str:
        manager: Any = self.kernel_manager
        async with self.site.start_lock:
            if self.site.free_seats(manager) <= 0:
                raise web.HTTPError(503)
            env = {**os.environ, **ONE_THREAD}
            kernel_id: str = await ensure_async(
                manager.start_kernel(kernel_name=name, path="", env=env)
            )
            self.site.owners[kernel_id] = self.current_user.username
        return kernel_id


async def _stop_when_abandoned(manager: Any, kernel_id: str, seconds_left: float) -> None:
    """Stop the kernel once it has had no connection for a while.

    A closing tab stops its own kernel. This is for a tab that crashes, or a laptop that is shut.
    """
    while seconds_left > 0 and kernel_id in manager:
        connected = manager.kernel_model(kernel_id)["connections"]
        seconds_left = _SECONDS_TO_RECONNECT if connected else seconds_left - 1
        await asyncio.sleep(1)
    if kernel_id in manager:
        await ensure_async(manager.shutdown_kernel(kernel_id, now=True))


class _Assets(web.StaticFileHandler):
    def set_extra_headers(self, path: str) -> None:
        # Checked on each visit, so that an upgrade shows at once.
        self.set_header("Cache-Control", "no-cache")


class _CommonScript(web.RequestHandler):
    """The widgets' code for a student's work, as a module that the site's scripts can import."""

    def get(self) -> None:
        self.set_header("Content-Type", "text/javascript; charset=utf-8")
        self.set_header("Cache-Control", "no-cache")
        self.finish(b"\n".join(path.read_bytes() for path in _COMMON_SCRIPT))


def routes(site: Site, base_url: str) -> list[tuple]:
    """Tornado's rules for the gallery, the pages and their static files."""
    return [
        (re.escape(site.gallery_url.rstrip("/")) + "/?", GalleryHandler),
        (re.escape(site.glossary_url), GlossaryHandler),
        (re.escape(site.gallery_url) + "status", StatusHandler),
        (re.escape(site.pages_url) + r"([^/]+)\.ipynb", PageHandler),
        (re.escape(base_url) + r"rbitlab/static/common\.js", _CommonScript),
        (re.escape(base_url) + "rbitlab/static/(.*)", _Assets, {"path": str(STATIC)}),
    ]
