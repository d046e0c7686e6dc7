"""A visitor without a browser: it asks the server for what a page would, and draws nothing."""

import asyncio
import json
import re
import uuid

from tornado.httpclient import AsyncHTTPClient
from websockets.asyncio.client import connect


def _message(kind, **content):
    header = {"msg_id": uuid.uuid4().hex, "msg_type": kind, "session": "", "version": "5.3"}
    parts = {"header": header, "parent_header": {}, "metadata": {}, "content": content}
    return json.dumps(parts | {"channel": "shell"})


def _ask(widget, name, **arguments):
    request = {"id": name, "ask": name, "with": arguments}
    return _message("comm_msg", comm_id=widget, data={"method": "custom", "content": request})


def _content(frame):
    """A binary frame starts with the number of its parts and their offsets. The first is JSON."""
    if isinstance(frame, bytes):
        start, end = (int.from_bytes(frame[at : at + 4]) for at in (4, 8))
        frame = frame[start:end] if int.from_bytes(frame[:4]) > 1 else frame[start:]
    return json.loads(frame)["content"]


async def _open_panels(socket):
    """Run every explorer, and fetch its plots. Whether all of them finish without an error."""
    control = {"comm_id": uuid.uuid4().hex}
    opening = json.loads(
        _message("comm_open", **control, target_name="jupyter.widget.control", data={})
    )
    await socket.send(json.dumps(opening | {"metadata": {"version": "1.0.0"}}))
    await socket.send(_message("comm_msg", **control, data={"method": "request_states"}))
    states, drawn, fetched = {}, 0, set()
    async for frame in socket:
        content = _content(frame)
        widget, data = content.get("comm_id"), content.get("data", {})
        if data.get("method") == "update_states":
            states = {key: "busy" for key, w in data["states"].items() if "shown" in w["state"]}
            await socket.send(_ask(next(iter(states)), "bokehjs"))
            for explorer in states:
                await socket.send(_ask(explorer, "set", values={}, opening=True))
        elif data.get("method") == "custom":
            drawn += data["content"].get("id") == "document"
        elif widget in states and "status" in data["state"]:
            states[widget] = data["state"]["status"]["state"]
        elif widget in states and "shown" in data["state"] and widget not in fetched:
            fetched.add(widget)
            await socket.send(_ask(widget, "document"))
        if "error" in states.values():
            return False
        if set(states.values()) == {"ready"} and drawn == len(states):
            return True
    return False


async def visit(url, name, files):
    """Fetch a page and these static `files`, and open its panels. Whether that worked."""
    client = AsyncHTTPClient(force_instance=True, defaults={"request_timeout": 600})
    page, *_ = await asyncio.gather(
        client.fetch(f"{url}voila/render/{name}.ipynb"), *(client.fetch(url + f) for f in files)
    )
    kernel = re.search(r'"kernelId": "([\w-]+)"', page.body.decode())[1]
    channels = f"ws{url.removeprefix('http')}api/kernels/{kernel}/channels?session_id={kernel}"
    async with connect(channels, max_size=None, proxy=None, open_timeout=600) as socket:
        return await _open_panels(socket)
