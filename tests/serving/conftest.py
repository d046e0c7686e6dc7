import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture(autouse=True)
def event_loop_on_its_own_thread(monkeypatch):
    """Once a browser test has run, Playwright holds the main thread's event loop for good."""
    run = asyncio.run
    with ThreadPoolExecutor(1) as thread:
        monkeypatch.setattr(
            asyncio, "run", lambda coroutine: thread.submit(run, coroutine).result()
        )
        yield
