"""What a student's browser can ask of a class. No route gives back anything that was sent."""

import re

from tornado import web

from rbitlab.serving.classroom.room import MOST_A_MINUTE, Room, RoomHandler
from rbitlab.serving.handlers import Site


class _State(RoomHandler):
    @web.authenticated
    def get(self) -> None:
        self.finish({"id": self.site.class_id, "stages": self.room.store.stages})


class _Submission(RoomHandler):
    @web.authenticated
    async def post(self, kind: str) -> None:
        if not self.room.admits(self.current_user.username):
            raise self.refuse(429, f"A browser may send {MOST_A_MINUTE} times a minute.")
        store = self.room.store
        if kind == "answers":
            self.finish({"new": await self.change(store.submit_answers, self.body())})
        elif kind == "trials":
            table = str(self.field("table")).encode(errors="replace")
            self.finish({"new": await self.change(store.submit_trials, table)})
        else:
            group = await self.change(store.seat, self.field("id"), self.field("group"))
            self.finish({"group": group})


def student_routes(site: Site, room: Room) -> list[tuple]:
    home = re.escape(site.gallery_url)
    return [
        (f"{home}class/state", _State, {"room": room}),
        (f"{home}class/(answers|trials|seat)", _Submission, {"room": room}),
    ]
