"""Adds the gallery to a Jupyter server (Binder, JupyterHub), at `rbitlab/` under its base URL."""

from typing import Any

from rbitlab.serving.classroom.folder import Folder
from rbitlab.serving.classroom.instructor import instructor_routes
from rbitlab.serving.classroom.room import Room
from rbitlab.serving.classroom.store import Store
from rbitlab.serving.handlers import Site, routes
from rbitlab.serving.pages import NOTEBOOKS


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    # Voila's own extension serves the scripts that the pages load.
    home = f"{server.base_url}rbitlab/"
    site = server.web_app.settings["rbitlab"] = Site(NOTEBOOKS, gallery_url=home, pages_url=home)
    # Each student has a server of their own, so the instructor's takes their files, into memory.
    room = Room(Store(Folder(None)))
    server.web_app.add_handlers(
        ".*$", routes(site, server.base_url) + instructor_routes(site, room)
    )
