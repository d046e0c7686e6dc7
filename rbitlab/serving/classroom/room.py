"""A class while it is served, and what the handlers for its students and instructor share."""

import asyncio
import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from tornado import web

from rbitlab.errors import InputError
from rbitlab.serving.classroom.access import Access
from rbitlab.serving.classroom.background import Latest
from rbitlab.serving.classroom.lessons import exercises_of
from rbitlab.serving.classroom.pooling import pool
from rbitlab.serving.classroom.store import MOST_BYTES, Store
from rbitlab.serving.handlers import SiteHandler

MOST_A_MINUTE = 120  # submissions from one browser
T = TypeVar("T")


class Room:
    """With no `access`, the server is the instructor's own, and students hand in files."""

    def __init__(self, store: Store, access: Access | None = None) -> None:
        self.store = store
        self.access = access
        self.links: list[str] = []  # the students', likeliest first
        self.disk_problem = ""
        turn = asyncio.Lock()
        self.pooled = Latest(pool, turn)
        self.exercises: dict[str, Latest] = defaultdict(lambda: Latest(exercises_of, turn))
        self._writer = ThreadPoolExecutor(1)
        self._minute = 0
        self._submissions: Counter[str] = Counter()

    def admits(self, visitor: str) -> bool:
        """Count a submission, and say whether it is within this minute's allowance."""
        minute = int(time.monotonic() // 60)
        if minute != self._minute:
            self._minute = minute
            self._submissions.clear()
        self._submissions[visitor] += 1
        return self._submissions[visitor] <= MOST_A_MINUTE

    async def change(self, method: Callable[..., T], *arguments: Any) -> T:
        """Call one of the store's methods in its turn, off the event loop."""
        loop = asyncio.get_running_loop()
        try:
            changed = await loop.run_in_executor(self._writer, method, *arguments)
        except OSError as error:
            self.disk_problem = f"The server cannot write to the class's folder: {error.strerror}."
            raise
        if changed:
            self.disk_problem = ""
        return changed


class RoomHandler(SiteHandler):
    """Answers a script in JSON, also for an error."""

    def initialize(self, room: Room) -> None:
        self.room = room

    def set_default_headers(self) -> None:
        super().set_default_headers()
        self.set_header("Cache-Control", "no-store")

    def refuse(self, status: int, problem: str) -> web.Finish:
        """An exception that ends the request, with a message for the page to show."""
        self.set_status(status)
        return web.Finish({"problem": problem})

    def body(self) -> bytes:
        if len(self.request.body) > MOST_BYTES:
            raise self.refuse(413, "It is larger than 1 MB.")
        return self.request.body

    def field(self, name: str) -> Any:
        """One of the body's JSON object, or None. The store checks it."""
        with suppress(ValueError, RecursionError, KeyError, TypeError):
            return json.loads(self.body())[name]
        return None

    async def change(self, method: Callable[..., T], *arguments: Any) -> T:
        try:
            return await self.room.change(method, *arguments)
        except InputError as error:
            raise self.refuse(400, str(error)) from None
        except OSError:
            raise self.refuse(503, self.room.disk_problem) from None
