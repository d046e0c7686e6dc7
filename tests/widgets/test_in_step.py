from rbitlab.plots import View
from rbitlab.widgets import explore
from rbitlab.widgets.in_step import InStep


def test_a_follower_moves_at_once_but_computes_only_where_the_drag_ends(monkeypatch):
    monkeypatch.setattr("rbitlab.widgets.explorer._SETTLE_S", 1.0)
    computed = []

    def leader(items=10):
        return items

    def follower(items=10):
        computed.append(items)
        return 5 * items

    same = InStep("items")
    first = same.join(explore(leader, View(), items=(1, 50)))
    second = same.join(explore(follower, View(), items=(1, 50)))
    first.set().wait()
    for items in (20, 21, 22):
        first.set(items=items).wait()
        assert second.values["items"] == items
    assert second.wait() == 110 and computed == [22]
