"""A simulated study goes through random combinations of the quirks that real logs have.

Each run must give the clean table or a question. Where a question offers the answer that is true
of the study, that answer must lead to the clean table too.
"""

import json
import os
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest

import rbitlab as rb
from rbitlab.logs import NeedsOption

RUNS = int(os.environ.get("RBITLAB_QUIRK_RUNS", 300))
PAUSES = [60, 200, 3600, 90]  # from each block's last trial to the next one's first
LATER = 4  # the first block of the second session
PACE = 6


def simulated_study(rng):
    items, within = rng.integers(3, 7), rng.random() < 0.5
    schedule = rb.Schedule.blocks(items, PACE, [pause - PACE for pause in PAUSES])
    parts = []
    for turn, name in enumerate(["menu", "gesture"]):
        part = rb.simulate(rb.EF, {"alpha": 0.002, "beta": 0.5}, schedule, 3, None, name, rng)
        number = pd.factorize(part["participant"])[0] + 1 + (0 if within else 3 * turn)
        part["participant"] = [f"p{n}" for n in number]
        part["time_s"] += 10 + within * turn * (part["time_s"].max() + PAUSES[0])
        parts.append(part)
    study = pd.concat(parts).sort_values(["participant", "time_s"], ignore_index=True)
    study["block"] += 1 - study["block"].min()
    blocks = study.groupby(["participant", "condition", "block"])
    study["item"] = blocks["item"].transform(lambda names: rng.permutation(names.to_numpy()))
    if rng.random() < 0.5:
        study["item"] = study["condition"].str[0] + study["item"]
    inner = blocks.cumcount().between(1, items - 2)
    study["time_s"] += inner * rng.integers(-1, 2, len(study))
    study["rt_s"] = rng.integers(400, 3000, len(study)) / 1000 + 0 * study["correct"]
    return study


def histories(trials):
    """What an analysis sees, whatever the participants are called."""
    trials = trials.sort_values(["condition", "item", "time_s"])
    delay = trials.groupby(["participant", "condition", "item"])["time_s"].diff().round(2)
    seen = trials.assign(delay=delay)[["condition", "item", "delay", "correct"]].fillna(-1)
    return sorted(rows.to_numpy().tolist() for _, rows in seen.groupby(trials["participant"]))


@dataclass
class Mess:
    """`rows` are on their way to the files. `truths` answer any question about them."""

    rows: pd.DataFrame
    rng: np.random.Generator
    truths: list = field(default_factory=list)
    names: dict = field(default_factory=dict)
    sorted_at_will: bool = True

    def start_of(self, *groups):
        owner = ["participant", "condition", *groups]
        return self.rows.groupby(owner)["true_time"].transform("min")


def plain(mess):
    """No quirk of this kind."""


def outcome_words(mess):
    mess.rows["correct"] = mess.rows["correct"].map({1: "TRUE", 0: "false"})


def study_marked_correct(mess):
    mess.rows["phase"] = np.where(mess.rows["block"] == 1, "study", "test")
    mess.rows["correct"] = mess.rows["correct"].fillna(1)


def timeouts_left_blank(mess):
    mess.rows["phase"] = np.where(mess.rows["block"] == 1, "study", "test")
    late = (mess.rows["correct"] == 0) & (mess.rng.random(len(mess.rows)) < 0.4)
    mess.rows.loc[late, ["correct", "rt_s"]] = np.nan
    mess.truths.append(("outcomes", {"": 0}))


def response_and_target(mess):
    mess.rows["target"] = "key " + mess.rows["item"]
    mess.rows["correct"] = mess.rows["correct"].map({1: "", 0: "not "}) + mess.rows["target"]
    mess.names["correct"] = "response"
    mess.truths.append(("columns", {"response": "response", "target": "target"}))


def screens(mess, label=None, copied=False):
    blank = {"rt_s": np.nan} | ({} if copied else {"correct": np.nan})
    before = mess.rows.assign(time_s=mess.rows["time_s"] - 1, shown="fixation", **blank)
    after = mess.rows.assign(time_s=mess.rows["time_s"] + 1, shown="feedback", **blank)
    rows = pd.concat([before, mess.rows.assign(shown="cue"), after]).sort_index(kind="stable")
    rows = rows.rename(columns={"shown": label}) if label else rows.drop(columns="shown")
    mess.rows = rows.reset_index(drop=True)
    mess.truths.append(("merge_screens", True))


def named_screens(mess):
    screens(mess, "screen")


def screens_with_the_outcome_copied(mess):
    screens(mess, "stimulus", copied=True)


def bare_seconds(mess):
    mess.names["time_s"] = "time"
    mess.truths.append(("time_unit", "s"))


def bare_milliseconds(mess):
    mess.rows["time_s"] *= 1000
    mess.names["time_s"] = "time"
    mess.truths.append(("time_unit", "ms"))


def some_in_milliseconds(mess):
    mess.rows.loc[mess.rows["participant"] == "p2", "time_s"] *= 1000
    mess.names["time_s"] = "time"
    mess.truths += [("time_unit_of", None), ("time_unit", "s")]


def unix_milliseconds(mess):
    mess.rows["time_s"] = (1000 * mess.rows["time_s"]).astype(int) + 1_772_000_000_123
    mess.names["time_s"] = "timestamp"


def dated(layout, start):
    def write_dates(mess):
        moments = pd.Timestamp(start) + pd.to_timedelta(mess.rows["time_s"], unit="s")
        mess.rows["time_s"] = moments.dt.strftime(layout)
        mess.names["time_s"] = "time"
        mess.truths.append(("year_first", True) if layout[:2] == "%y" else ("day_first", True))
        mess.truths.append(("session_gap", PAUSES[LATER - 2]))
        mess.sorted_at_will = "%I" not in layout or "%p" in layout

    write_dates.__name__ = layout
    return write_dates


def restart_in_each_block(mess):
    mess.rows["time_s"] += 2 - mess.start_of("block")
    mess.truths.append(("block_pause", PAUSES))
    mess.sorted_at_will = False


def restart_in_each_session(mess):
    mess.rows["session"] = 1 + (mess.rows["block"] >= LATER)
    mess.rows["time_s"] += 2 - mess.start_of("session")
    mess.truths.append(("session_gap", PAUSES[LATER - 2]))


def restart_unmarked(mess):
    restart_in_each_session(mess)
    del mess.rows["session"]
    mess.sorted_at_will = False


def durations_called_time(mess):
    mess.rows["time_s"] = -mess.rows.groupby("participant")["time_s"].diff(-1).fillna(-PACE)
    mess.names["time_s"] = "Time (s)"
    mess.truths += [("columns", {"duration": "Time (s)", "time": None}), ("intertrial", 0)]
    mess.truths += [("block_pause", 0), ("session_gap", 0)]
    mess.sorted_at_will = False


def shuffled(mess):
    mess.rows = mess.rows.sample(frac=1, random_state=mess.rng)


def sorted_by(*columns, ascending=True):
    def sort(mess):
        mess.rows = mess.rows.sort_values(list(columns), ascending=ascending, kind="stable")

    sort.__name__ = f"sorted by {columns}"
    return sort


def logged_twice(mess):
    mess.rows = mess.rows.loc[mess.rows.index.repeat(2)]


def pasted_twice(mess):
    mess.rows = pd.concat([mess.rows, mess.rows])


def without_blocks(mess):
    mess.names["block"] = None


def without_response_times(mess):
    mess.names["rt_s"] = None


def participant_called(name):
    def rename(mess):
        mess.names["participant"] = name
        mess.truths.append(("columns", {"participant": name}))

    rename.__name__ = f"participant called {name}"
    return rename


def as_csv(mess, rows, **renamed):
    names = mess.names | renamed | {"true_time": None}
    rows = rows.drop(columns=[column for column, name in names.items() if name is None])
    return rows.rename(columns=names)


def one_file(mess):
    return {"log.csv": as_csv(mess, mess.rows)}


def a_file_each(mess):
    people = mess.rows.groupby("participant")
    return {f"{name}.csv": as_csv(mess, rows, participant=None) for name, rows in people}


def headers_differ(mess):
    files = {f"{name}.csv": as_csv(mess, rows) for name, rows in mess.rows.groupby("participant")}
    files["p2.csv"] = files["p2.csv"].rename(columns={"correct": "Accuracy", "item": "Word"})
    return files


def a_copy_and_an_empty_file(mess):
    files = a_file_each(mess)
    return files | {"p1 (1).csv": files["p1.csv"], "p9.csv": files["p1.csv"].head(0)}


def one_run_a_line(mess):
    runs = [json.loads(rows.to_json(orient="records")) for rows in a_file_each(mess).values()]
    return {"results.txt": "\n".join(map(json.dumps, runs))}


def later_session_in_its_own_file(mess):
    within = mess.rows.groupby("participant")["condition"].nunique().max() > 1
    if within and not mess.sorted_at_will:
        return a_file_each(mess)  # The files would no longer say how their rows interleave.
    part = np.where(mess.rows["block"] >= LATER, "test", "training")
    groups = mess.rows.groupby([part, "participant"])
    return {f"{n}_{part}.csv": as_csv(mess, rows, participant=None) for (part, n), rows in groups}


OUTCOMES = [plain, outcome_words, study_marked_correct, timeouts_left_blank, response_and_target]
SCREENS = [plain, plain, plain, screens, named_screens, screens_with_the_outcome_copied]
CLOCKS = [plain, bare_seconds, bare_milliseconds, some_in_milliseconds, unix_milliseconds]
CLOCKS += [restart_in_each_block, restart_in_each_session, restart_unmarked, durations_called_time]
CLOCKS += [
    dated("%Y-%m-%d %H:%M:%S", "2026-03-02 23:30"),
    dated("%d/%m/%Y %H:%M:%S", "2026-03-02 23:30"),
    dated("%y-%m-%d %H:%M:%S", "2026-03-02 23:30"),
    dated("%H:%M:%S", "2026-03-02 23:30"),
    dated("%I:%M:%S", "2026-03-02 12:40"),
    dated("%Y-%m-%d %I:%M:%S %p", "2026-03-02 12:40"),
]
SORTS = [plain, plain, shuffled, sorted_by("correct"), sorted_by("participant", "item")]
SORTS += [sorted_by("true_time", ascending=False), sorted_by("true_time"), sorted_by("rt_s")]
REPEATS = [plain, plain, plain, logged_twice, pasted_twice]
NAMES = [plain, without_blocks, without_response_times, *map(participant_called, ["ID", "who"])]
FILES = [one_file, one_file, a_file_each, headers_differ, a_copy_and_an_empty_file]
FILES += [one_run_a_line, later_session_in_its_own_file]


def messed_up(seed):
    rng = np.random.default_rng(seed)
    study = simulated_study(rng)
    mess = Mess(study.assign(true_time=study["time_s"]), rng)
    used = []
    for quirks in (OUTCOMES, SCREENS, CLOCKS, SORTS, REPEATS, NAMES, FILES):
        # Where only the order of the rows holds the times, sorting leaves no study to find.
        quirk = rng.choice(quirks) if quirks is not SORTS or mess.sorted_at_will else plain
        files = quirk(mess)
        used.append(quirk.__name__)
        if quirks is SORTS and quirk is not plain:
            mess.truths.append(("trust_clock", True))
    style = {"sep": ";", "decimal": ","} if rng.random() < 0.2 else {}
    mess.truths.append(("decimal", ","))
    texts = {
        name: table if isinstance(table, str) else table.to_csv(index=False, **style)
        for name, table in files.items()
    }
    return study, mess, [(name, text.encode()) for name, text in texts.items()], used


def true_answer(question, mess, options):
    """The options once the first remedy that is true of the study is followed, if one is."""
    for remedy in question.remedies:
        for option, value in mess.truths:
            value = remedy.value if value is None and "ms" in str(remedy.value) else value
            left_open = remedy.value is ... or remedy.value == {"participant": ...}
            offered = option == remedy.option and (remedy.value == value or left_open)
            if offered and option == "columns":
                if value.keys() != remedy.value.keys():
                    continue
                value = options.get("columns", {}) | value
            if offered and value is not None and options.get(option) != value:
                return options | {option: value}
    return None


def attempt(seed):
    """Whether the reader got to a table, which must then be the clean one."""
    study, mess, files, used = messed_up(seed)
    options = {}
    while options is not None:
        try:
            trials = rb.read_trials(files, **options)
        except NeedsOption as question:
            options = true_answer(question, mess, options)
        except rb.InputError:
            break
        else:
            assert histories(trials) == histories(study), (seed, used, options)
            return True
    return False


@pytest.mark.parametrize("share", range(10))
@pytest.mark.slow
def test_any_mix_of_quirks_gives_the_clean_table_or_a_question(share):
    read = [attempt(seed) for seed in range(share, RUNS, 10)]
    assert np.mean(read) > 0.7, "a reader that refuses everything is of no use"
