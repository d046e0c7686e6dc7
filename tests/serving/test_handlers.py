import asyncio

import pytest

from rbitlab.serving import handlers


class OneKernel:
    """A kernel manager whose kernel has a browser connected in the given seconds."""

    def __init__(self, connected):
        self.connected, self.now, self.stopped_at = connected, 0, None

    def __contains__(self, kernel_id):
        return self.stopped_at is None

    def kernel_model(self, kernel_id):
        return {"connections": int(self.now in self.connected)}

    def shutdown_kernel(self, kernel_id, now):
        self.stopped_at = self.now

    async def sleep(self, seconds):
        self.now += seconds


@pytest.mark.parametrize(
    ("connected", "stopped_at"),
    [([], 120), (range(5, 1000), 1030), ([*range(100, 200), *range(220, 300)], 330)],
    ids=[
        "never arrives",
        "reads for long, then vanishes",
        "is slow to load, and drops out briefly",
    ],
)
def test_a_kernel_is_stopped_once_its_visitor_is_gone(monkeypatch, connected, stopped_at):
    manager = OneKernel(connected)
    monkeypatch.setattr(asyncio, "sleep", manager.sleep)
    asyncio.run(handlers._stop_when_abandoned(manager, "id", seconds_left=120))
    assert manager.stopped_at == stopped_at
