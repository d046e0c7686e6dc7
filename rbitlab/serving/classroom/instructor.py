"""The instructor's page, and the requests that keep it up to date."""

import asyncio
import hmac
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import segno
from tornado import web

from rbitlab.serving.classroom.answers import answers_csv
from rbitlab.serving.classroom.folder import Folder
from rbitlab.serving.classroom.room import Room, RoomHandler
from rbitlab.serving.classroom.runs import trials_csv
from rbitlab.serving.classroom.store import Store
from rbitlab.serving.classroom.views import VIEWS, headcount, latest_lesson
from rbitlab.serving.common import is_loopback
from rbitlab.serving.handlers import Site
from rbitlab.serving.pages import Page, find_pages


class _InstructorOnly(RoomHandler):
    """Takes the key from the link or from a cookie. A Jupyter server has its owner's login."""

    @property
    def cookie_name(self) -> str:
        return f"rbitlab-instructor-{self.site.class_id}"

    async def prepare(self, **kwargs: Any) -> None:  # type: ignore[override]
        if access := self.room.access:
            given = self.get_query_argument("key", "") or self.get_cookie(self.cookie_name) or ""
            if not hmac.compare_digest(given.encode(), access.key.encode()):
                raise web.HTTPError(403)
        await super().prepare()

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        self.show("problem.html", status="instructor" if status_code == 403 else status_code)

    def lessons(self) -> list[Page]:
        return [page for page in find_pages(self.site.folder) if page.lesson is not None]

    def lesson_on_show(self, lessons: list[Page]) -> str:
        """The name of the one that the instructor chose, or else of the one the class is on."""
        return self.get_query_argument("lesson", "") or latest_lesson(self.room, lessons)


class _Page(_InstructorOnly):
    @web.authenticated
    def get(self) -> None:
        access = self.room.access
        if access and "key" in self.request.query_arguments:
            # The address bar is on the projector too, so the key moves into a cookie.
            path = self.request.path
            self.set_cookie(self.cookie_name, access.key, path=path, httponly=True, samesite="Lax")
            self.redirect(path)
            return
        self.xsrf_token  # noqa: B018 (sets the cookie that lets the page's scripts post)
        lessons = self.lessons()
        self.show(
            "instructor/page.html",
            lessons=lessons,
            chosen=self.lesson_on_show(lessons),
            codes={link: _qr_code(link) for link in self._links()},
            only_here=all(is_loopback(urlsplit(link).hostname or "") for link in self._links()),
            folder=self.room.store.folder.path,
        )

    def _links(self) -> list[str]:
        """The address that the instructor used goes first, as it may be a proxy's."""
        if not self.room.links or is_loopback(self.request.host_name.strip("[]")):
            return self.room.links
        scheme = "https" if self.request.headers.get("X-Forwarded-Proto") == "https" else "http"
        own = urlsplit(self.room.links[0])._replace(scheme=scheme, netloc=self.request.host)
        return list(dict.fromkeys([own.geturl(), *self.room.links]))


def _qr_code(link: str) -> str:
    return segno.make_qr(link).svg_inline(
        omitsize=True, light="#fff", title="The link as a QR code"
    )


class _View(_InstructorOnly):
    @web.authenticated
    def get(self, name: str) -> None:
        lessons = self.lessons()
        chosen = self.lesson_on_show(lessons)
        known = any(page.name == chosen for page in lessons)
        notebook = self.site.folder / f"{chosen}.ipynb" if known else None
        self.finish(
            {
                "html": VIEWS[name](self.room, notebook),
                "lesson": chosen,
                "count": headcount(self.room),
                "alarm": self.room.disk_problem,
            }
        )


class _Stage(_InstructorOnly):
    @web.authenticated
    async def post(self) -> None:
        await self.change(self.room.store.set_stage, self.field("key"), self.field("stage"))
        self.finish({})


class _Files(_InstructorOnly):
    @web.authenticated
    async def post(self) -> None:
        self.finish({"new": await self.change(self.room.store.take_file, self.body())})

    @web.authenticated
    def delete(self) -> None:
        if self.room.store.folder.path:
            raise self.refuse(400, "This class is kept in a folder. Start another to begin afresh.")
        self.room.store = Store(Folder(None))
        self.room.pooled.result = None
        self.finish({})


class _Table(_InstructorOnly):
    @web.authenticated
    async def get(self, name: str) -> None:
        store = self.room.store
        if name == "answers":
            content = await asyncio.to_thread(answers_csv, store.students.values())
        else:
            content = await asyncio.to_thread(trials_csv, store.runs.values())
        self.set_header("Content-Type", "text/csv; charset=utf-8")
        self.set_attachment_header(f"class-{name}.csv")
        self.finish(content)


def _bokeh_scripts() -> str:
    """Its MathJax needs no fonts. Importing Bokeh to ask where would take half a second."""
    spec: Any = find_spec("bokeh")
    return str(Path(spec.origin).parent / "server" / "static" / "js")


def instructor_routes(site: Site, room: Room) -> list[tuple]:
    page = re.escape(site.gallery_url) + "instructor"
    shared = {"room": room}
    return [
        (page, _Page, shared),
        (f"{page}/view/({'|'.join(VIEWS)})", _View, shared),
        (f"{page}/stage", _Stage, shared),
        (f"{page}/files", _Files, shared),
        (rf"{page}/(answers|trials)\.csv", _Table, shared),
        (
            rf"{page}/(bokeh(?:-mathjax)?\.min\.js)",
            web.StaticFileHandler,
            {"path": _bokeh_scripts()},
        ),
    ]
