"""A visitor without a browser: it asks the server for what a page would, and draws nothing."""

import asyncio
import json
import re
import time
import uuid

from jupyter_server.services.kernels.connection.base import (
    deserialize_msg_from_ws_v1,
    serialize_msg_to_ws_v1,
)
from tornado.httpclient import AsyncHTTPClient
from websockets.asyncio.client import connect

_PROTOCOL = "v1.kernel.websocket.jupyter.org"


def _message(kind, metadata=(), **content):
    header = {"msg_id": uuid.uuid4().hex, "msg_type": kind, "session": "", "version": "5.3"}
    parts = [json.dumps(part).encode() for part in (header, {}, dict(metadata), content)]
    return serialize_msg_to_ws_v1(parts, "shell")


def _ask(widget, name, **arguments):
    request = {"id": name, "ask": name, "with": arguments}
    return _message("comm_msg", comm_id=widget, data={"method": "custom", "content": request})


def _content(frame):
    _, (_header, _parent, _metadata, content, *_buffers) = deserialize_msg_from_ws_v1(frame)
    return json.loads(content)


async def _open_panels(socket):
    """Run every explorer to its end. When all had a first answer's plots, or None if one failed."""
    control = {"comm_id": uuid.uuid4().hex}
    target = {"target_name": "jupyter.widget.control", "data": {}}
    await socket.send(_message("comm_open", {"version": "1.0.0"}, **control, **target))
    await socket.send(_message("comm_msg", **control, data={"method": "request_states"}))
    states, drawn, fetched = {}, [], set()
    async for frame in socket:
        content = _content(frame)
        widget, data = content.get("comm_id"), content.get("data", {})
        if data.get("method") == "update_states":
            states = {key: "busy" for key, w in data["states"].items() if "shown" in w["state"]}
            await socket.send(_ask(next(iter(states)), "bokehjs"))
            for explorer in states:
                await socket.send(_ask(explorer, "set", values={}, opening=True))
        elif data.get("method") == "custom" and data["content"].get("id") == "document":
            drawn.append(time.monotonic())
        elif widget in states and "status" in data.get("state", ()):
            states[widget] = data["state"]["status"]["state"]
        elif widget in states and "shown" in data.get("state", ()) and widget not in fetched:
            fetched.add(widget)
            await socket.send(_ask(widget, "document"))
        if "error" in states.values():
            return None
        if set(states.values()) == {"ready"} and len(drawn) == len(states):
            return drawn[-1]
    return None


async def visit(url, name, files):
    """Fetch a page and these static `files`, and open its panels as `_open_panels` does."""
    client = AsyncHTTPClient(force_instance=True, defaults={"request_timeout": 600})
    page, *_ = await asyncio.gather(
        client.fetch(f"{url}voila/render/{name}.ipynb"), *(client.fetch(url + f) for f in files)
    )
    kernel = re.search(r'"kernelId": "([\w-]+)"', page.body.decode())[1]
    channels = f"ws{url.removeprefix('http')}api/kernels/{kernel}/channels?session_id={kernel}"
    async with connect(
        channels, subprotocols=[_PROTOCOL], max_size=None, proxy=None, open_timeout=600
    ) as socket:
        return await _open_panels(socket)
