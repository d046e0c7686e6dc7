"""All that a class has sent. Each change reaches the disk before it is counted or confirmed."""

import hashlib
import hmac
import re
from collections import Counter
from collections.abc import Container
from dataclasses import replace

from rbitlab.errors import InputError, require
from rbitlab.serving.classroom.answers import MOST_ANSWERS, Student
from rbitlab.serving.classroom.folder import Folder, as_document, read_document
from rbitlab.serving.classroom.runs import Run, is_run, trials_csv

MOST_BYTES = 10**6  # of one submission, and of all that is kept of one student
MOST_STUDENTS = 500
GROUPS = ("A", "B")
# A vote goes through these stages, and each closes the rounds that it has revealed.
CLOSED_ROUNDS = {0: "", 1: "1", 2: "1", 3: "12"}
_FULL = f"The class is full: it takes {MOST_STUDENTS} students. Its instructor can start another."


class Store:
    """The methods that change it return whether they did, so a repeat gives False.

    They wait for the disk, and must be called one at a time. Each replaces a dictionary and never
    alters one, so that another thread can read meanwhile.
    """

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.students = {each.id: each for each in folder.read("answers/*.json", Student.of_stored)}
        self.runs = {run.id: run for run in folder.read("trials/*.csv", Run.of)}
        self.stages: dict[str, int] = self._read_table("stages", CLOSED_ROUNDS)
        self.seats: dict[str, str] = self._read_table("seats", GROUPS)

    def _read_table(self, kind: str, allowed: Container) -> dict:
        def parse(content: bytes) -> dict:
            table = read_document(content, kind)[kind]
            sound = isinstance(table, dict) and all(each in allowed for each in table.values())
            require(sound, f"Its {kind} are not right.")
            return table

        found = self.folder.read(f"{kind}.json", parse)
        return found[0] if found else {}

    def _write_table(self, kind: str, table: dict) -> None:
        self.folder.write(f"{kind}.json", as_document(kind, {kind: table}))

    def submit_answers(self, content: bytes) -> bool:
        """From a browser. The first to use an ID locks it with its secret."""
        document = read_document(content, "answers")
        sent = Student.of(document)
        secret = document.get("secret")
        require(_is_hex(secret, 32), "The answers lack their secret. Reload the page.")
        lock = hashlib.sha256(str(secret).encode()).hexdigest()
        known = self.students.get(sent.id, sent)
        require(
            not known.lock or hmac.compare_digest(known.lock, lock),
            "Another browser sends answers under this ID.",
        )
        return self._merge(replace(sent, lock=lock))

    def submit_trials(self, content: bytes) -> bool:
        """From a browser, which can add a run but never change one."""
        return self._add_run(Run.of(content), may_extend=False)

    def take_file(self, content: bytes) -> bool:
        """From the instructor: a file that a student downloaded."""
        if is_run(content):
            return self._add_run(Run.of(content), may_extend=True)
        return self._merge(Student.of_download(content))

    def _merge(self, sent: Student) -> bool:
        known = self.students.get(sent.id)
        require(known or len(self.students) < MOST_STUDENTS, _FULL)
        answers = dict(known.answers) if known else {}
        for key, answer in sent.answers.items():
            closed = CLOSED_ROUNDS[self.stages.get(key, 0)]
            answers[key] = answers[key].merged(answer, closed) if key in answers else answer
        latest = known if known and known.named > sent.named else sent
        lock = sent.lock or (known.lock if known else "")
        merged = Student(sent.id, latest.name, latest.named, answers, lock)
        if merged == known:
            return False
        content = merged.stored()
        require(
            len(content) <= MOST_BYTES and len(answers) <= MOST_ANSWERS,
            f"A class keeps up to {MOST_ANSWERS:,} answers and 1 MB for each student.",
        )
        Student.of_stored(content)  # what could not be read back would stop the next start
        self.folder.write(f"answers/{merged.id}.json", content)
        self.students = self.students | {merged.id: merged}
        return True

    def _add_run(self, run: Run, may_extend: bool) -> bool:
        known = self.runs.get(run.id)
        if known and known.starts_with(run):
            return False
        if known and not (may_extend and run.starts_with(known)):
            raise InputError(f"The class already has other trials under the ID {run.id}.")
        require(known or len(self.runs) < MOST_STUDENTS, _FULL)
        self.folder.write(f"trials/{run.id}.csv", trials_csv([run]))
        self.runs = self.runs | {run.id: run}
        return True

    def seat(self, seat_id: object, group: object) -> str:
        """Count a group that was chosen. For "", deal the smaller one, or the one dealt before."""
        require(_is_hex(seat_id, 16) and group in ("", *GROUPS), "That is not a seat in a group.")
        seat_id = str(seat_id)
        sizes = Counter(self.seats.values())
        given = str(group or self.seats.get(seat_id) or min(GROUPS, key=sizes.__getitem__))
        if self.seats.get(seat_id) != given:
            require(seat_id in self.seats or len(self.seats) < MOST_STUDENTS, _FULL)
            self._write_table("seats", self.seats | {seat_id: given})
            self.seats = self.seats | {seat_id: given}
        return given

    def set_stage(self, key: object, stage: object) -> None:
        known = type(stage) is int and stage in CLOSED_ROUNDS
        require(_is_hex(key, 8) and known, "That is not a stage of a vote.")
        stages: dict = self.stages | {key: stage}
        self._write_table("stages", stages)
        self.stages = stages


def _is_hex(value: object, length: int) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(f"[0-9a-f]{{{length}}}", value))
