import numpy as np
import pandas as pd
import pytest

from rbitlab import InputError, read_trials
from rbitlab.logs import NeedsOption


def timed(clean, name, values):
    return clean.drop(columns="time_s").assign(**{name: values})


def moments(clean, start):
    return pd.Timestamp(start) + pd.to_timedelta(clean["time_s"], unit="s")


@pytest.mark.parametrize(
    ("name", "scale", "start"),
    [
        ("time", 1, 0),
        ("onset_ms", 1000, 0),
        ("Time in minutes", 1 / 60, 0),
        ("timestamp", 1, 1.7e9),
        ("t", 1e3, 1.7e12),
    ],
)
def test_units(name, scale, start, clean, same, upload):
    same(read_trials(upload(timed(clean, name, clean["time_s"] * scale + start))))


@pytest.mark.parametrize(("unit", "scale"), [("ms", 1000), ("min", 1 / 60), ("days", 1 / 86400)])
def test_a_bare_number_at_no_human_pace_is_asked_about(unit, scale, clean, same):
    table = timed(clean, "time", clean["time_s"] * scale)
    with pytest.raises(NeedsOption, match="time_unit"):
        read_trials(table)
    same(read_trials(table, time_unit=unit))


def test_response_times_are_not_taken_for_a_clock(clean):
    with pytest.raises(NeedsOption, match="seems to hold durations"):
        read_trials(timed(clean, "time", np.random.default_rng(0).integers(500, 3000, len(clean))))


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%dT%H:%M:%S.%f%z",
        "%d/%m/%Y %H:%M:%S.%f %z",
        "%d.%m.%Y %H:%M:%S.%f %z",
        "%m/%d/%y %I:%M:%S.%f %p %z",
        "%a %b %d %Y %H:%M:%S.%f GMT%z (Paris)",
    ],
)
def test_dates_across_a_clock_change(layout, clean, same, upload):
    local = moments(clean, "2024-03-31 00:50Z").dt.tz_convert("Europe/Paris")
    same(read_trials(upload(timed(clean, "time", local.dt.strftime(layout)))))


def test_datetime_columns_and_times_of_day(clean, same):
    night = moments(clean, "2024-03-12 23:50")
    same(read_trials(timed(clean, "time", night)))
    same(
        read_trials(
            timed(clean, "time", night.dt.strftime("%X.%f")).assign(
                date=night.dt.strftime("%Y-%m-%d")
            )
        )
    )
    same(
        read_trials(
            timed(clean, "time", moments(clean, "2024-03-12 11:50").dt.strftime("%I:%M:%S.%f %p"))
        )
    )


def test_day_or_month_first_is_asked_about(clean, same):
    table = timed(clean, "time", moments(clean, "2024-02-01 23:50").dt.strftime("%d/%m/%Y %X.%f"))
    with pytest.raises(NeedsOption, match="day_first"):
        read_trials(table)
    same(read_trials(table, day_first=True))
    assert read_trials(table, day_first=False)["time_s"].max() > 29 * 86400


def test_times_that_lost_their_precision_are_refused(clean, upload):
    with pytest.raises(InputError, match="rounded.*Export the log again"):
        read_trials(
            upload(
                timed(clean, "timestamp", [f"{1.71184e12 + 1000 * t:.5E}" for t in clean["time_s"]])
            )
        )
    for layout in ("%Y-%m-%d", "%m/%d/%Y %H:%M"):
        with pytest.raises(InputError, match="too coarse"):
            read_trials(timed(clean, "date", moments(clean, "2024-03-12").dt.strftime(layout)))


def test_row_order_does_not_matter(clean, same):
    same(read_trials(clean.sample(frac=1, random_state=0)))


@pytest.mark.parametrize("marked_by", ["column", "file", "nothing"])
def test_sessions_whose_clock_starts_again(marked_by, clean, upload):
    menu = clean[clean["condition"] == "menu"].assign(
        session=lambda rows: np.where(rows["block"] > 2, 10, 9)
    )
    menu["time_s"] -= menu.groupby(["participant", "session"])["time_s"].transform("min")
    source = {
        "column": menu,
        "nothing": menu.drop(columns="session"),
        "file": [
            upload(rows.drop(columns="session"), f"day{day}.csv")
            for day, rows in menu.groupby("session")
        ],
    }[marked_by]
    with pytest.raises(NeedsOption, match="overlap.*session_gap"):
        read_trials(source)
    trials = read_trials(source, session_gap=86400)
    for person, rows in menu.groupby("participant"):
        first, second = (rows["time_s"][rows["session"] == day] for day in (9, 10))
        expected = [*first, *(second + first.max() + 86400)]
        assert trials["time_s"][trials["participant"] == person].tolist() == expected


def test_sessions_on_one_clock_need_nothing(clean, same):
    same(read_trials(clean.assign(session=clean["block"] // 3)))


def test_a_clock_is_rebuilt_from_durations_and_pauses():
    log = pd.DataFrame(
        {
            "item": list("ababab"),
            "block": [1, 1, 2, 2, 3, 3],
            "session": [1, 1, 1, 1, 2, 2],
            "correct": 1,
        }
    ).assign(duration_ms=[1000, 2000, 3000, 4000, 5000, 6000])
    log = pd.concat([log.assign(participant=person) for person in "xy"])
    with pytest.raises(NeedsOption) as asked:
        read_trials(log)
    assert asked.value.options == ("intertrial", "block_pause", "session_gap", "columns")
    by_hand = [0, 9, 49, 60, 86472, 86485] * 2
    assert (
        read_trials(log, intertrial=8, block_pause=30, session_gap=86400)["time_s"].tolist()
        == by_hand
    )
    assert (
        read_trials(log, {"session": None}, intertrial=8, block_pause=[30, 86400])[
            "time_s"
        ].tolist()
        == by_hand
    )
    with pytest.raises(InputError, match="needs 2"):
        read_trials(log, {"session": None}, intertrial=8, block_pause=[30])


def test_study_trials_can_be_supplied():
    tests = pd.DataFrame(
        {"item": ["a", "b"], "time_ms": [60000, 90000], "correct": [1, 0], "shown": [0, 5000]}
    )
    with pytest.raises(NeedsOption, match="studied_at"):
        read_trials(tests)
    trials = read_trials(tests, studied_at="shown")
    assert trials["time_s"].tolist() == [0, 5, 60, 90]
    assert trials["correct"].fillna(-1).tolist() == [-1, -1, 1, 0]
    assert read_trials(tests, studied_at=10)["time_s"].tolist() == [10, 10, 60, 90]
    with pytest.raises(NeedsOption, match="earlier"):
        read_trials(tests, studied_at=70)
