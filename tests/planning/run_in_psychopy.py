"""Run trial lists through PsychoPy's own importer and data handlers, as a Builder script would.

python run_in_psychopy.py JOBS.json STIMULI.json

Each job has a `list`, a `start` in seconds, the `answers` in order, and the `log` to write. The
second file gets the cues and targets as PsychoPy read them.
"""

import json
import sys
from datetime import timedelta
from pathlib import Path

from psychopy import data

sys.path.insert(0, str(Path(__file__).parents[1] / "logs" / "programs"))
from write_psychopy import MONDAY, Run


def take_part(job):
    conditions = data.importConditions(job["list"])
    start = MONDAY + timedelta(seconds=job["start"])
    run = Run(conditions[0]["participant"], start, int(conditions[0]["session_number"]))
    trials = data.TrialHandler2(conditions, nReps=1, method="sequential", name="trials")
    run.handler.addLoop(trials)
    for trial, correct in zip(trials, job["answers"], strict=True):
        run.stamp("thisRow.t")
        run.stamp("wait.started")
        run.now += trial["wait_s"]
        run.stamp("text.started")
        if trial["phase"] == "test":
            run.stamp("key_resp.started")
            trials.addData("key_resp.keys", "a" if correct else "z")
            trials.addData("key_resp.corr", int(correct))
            trials.addData("key_resp.rt", 1.5)
        run.now += trial["trial_s"]
        run.handler.nextEntry()
    run.save(job["log"])
    return {row["item"]: [row["cue"], row["target"]] for row in conditions}


if __name__ == "__main__":
    stimuli = {}
    for each in json.loads(Path(sys.argv[1]).read_text("utf-8")):
        stimuli |= take_part(each)
    Path(sys.argv[2]).write_text(json.dumps(stimuli, default=repr))
