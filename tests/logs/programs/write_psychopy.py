"""Save an experiment through PsychoPy's data handlers, called as a Builder script calls them.

No window opens, and the clock is wound forward. README.md has the design.
"""

from datetime import datetime, timedelta, timezone
from pathlib import Path

import psychopy
from psychopy import data

FOLDER = Path(__file__).with_name("psychopy")
WORDS = ["cat", "dog", "sun", "map"]
MISSES = {"p1": [{"dog", "map"}, set()], "p2": [{"sun"}, {"sun"}]}
MONDAY = datetime(2026, 3, 2, 10, tzinfo=timezone(timedelta(hours=1)))


class Run:
    def __init__(self, person, start=MONDAY, session=1, wall_clock=False, all_keys=False):
        self.start, self.wall_clock, self.all_keys = start, wall_clock, all_keys
        self.now = 3.0
        info = {
            "participant": person,
            "session": f"{session:03}",
            "date": start.strftime("%Y-%m-%d_%Hh%M.%S.000"),
            "psychopyVersion": psychopy.__version__,
            "expStart": start.strftime("%Y-%m-%d %Hh%M.%S.%f %z"),
        }
        self.handler = data.ExperimentHandler(extraInfo=info, savePickle=False, saveWideText=False)

    def stamp(self, name):
        moment = self.start + timedelta(seconds=self.now)
        on_the_wall = moment.strftime("%Y-%m-%d_%H:%M:%S.%f%z")
        self.handler.addData(name, on_the_wall if self.wall_clock else self.now)

    def loop(self, name, keyboard=None, missed=(), rest=0):
        conditions = [{"word": word} for word in WORDS]
        trials = data.TrialHandler2(conditions, nReps=1, method="sequential", name=name)
        self.handler.addLoop(trials)
        for number, trial in enumerate(trials):
            self.stamp("thisRow.t")
            if rest and number == 0:
                self.stamp("countdown.started")
                self.now += rest
            self.stamp("text.started")
            if keyboard:
                self.stamp(f"{keyboard}.started")
                correct = trial["word"] not in missed
                trials.addData(f"{keyboard}.keys", trial["word"][0] if correct else "z")
                trials.addData(f"{keyboard}.corr", int(correct))
                trials.addData(f"{keyboard}.rt", [1.5, 2.25] if self.all_keys else 1.5)
            self.now += 6
            self.handler.nextEntry()

    def save(self, name):
        (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        self.handler.saveAsWideText(str(FOLDER / name), delim=",", fileCollisionMethod="overwrite")
        self.handler.abort()


def main():
    for person, (first, second) in MISSES.items():
        for kind in ("plain", "wall_clock", "all_keys"):
            run = Run(person, wall_clock=kind == "wall_clock", all_keys=kind == "all_keys")
            run.loop("study")
            run.loop("practice", "key_resp", first, rest=60)
            run.loop("final", "key_resp_2", second, rest=60)
            run.save(f"{kind}/{person}.csv")

        run = Run(person)
        run.loop("study")
        run.loop("practice", "key_resp", first, rest=60)
        run.save(f"two_days/{person}_monday.csv")
        run = Run(person, MONDAY + timedelta(days={"p1": 1, "p2": 7}[person]), session=2)
        run.loop("final", "key_resp_2", second)
        run.save(f"two_days/{person}_later.csv")

    run = Run("p3")
    run.stamp("welcome.started")
    run.handler.nextEntry()
    run.save("plain/p3_stopped_at_the_instructions.csv")
    print("Written by PsychoPy", psychopy.__version__)


if __name__ == "__main__":
    main()
