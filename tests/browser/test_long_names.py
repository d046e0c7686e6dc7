"""Long names of conditions leave the plots their room."""

import pytest

from rbitlab.study.samples import three_techniques

FRAMES = """async (root) => (await root.figures).map(({ frame, bbox }) =>
    [frame.bbox.width / bbox.width, frame.bbox.height])"""


@pytest.mark.parametrize("phone", [False, True], ids=["desktop", "phone"])
@pytest.mark.parametrize("length", [37, 80])
@pytest.mark.slow
def test_long_condition_names_leave_room_for_the_plots(open_analysis, length, phone):
    trials = three_techniques()
    words = " with spoken feedback after every trial, and a reminder on the second day of the study"
    trials["condition"] = [(name + words)[:length] for name in trials["condition"]]
    page = open_analysis(phone=phone).upload(("log.csv", trials.to_csv(index=False).encode()))
    page.verdict()
    page.tab.wait_live()
    frames = page.card("verdict").evaluate(FRAMES)
    assert frames
    for share_of_width, height in frames:
        assert share_of_width > 0.6 and height > 120
