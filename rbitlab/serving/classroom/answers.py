"""A student's answers: as the browser sends them, as its downloaded file has them, and as a CSV."""

import csv
import io
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import UTC, datetime
from typing import Any

from jsonschema import Draft202012Validator

from rbitlab.errors import InputError, require
from rbitlab.serving.classroom.folder import as_document, read_document

MOST_ANSWERS = 1000
_LAST_MS = 10**14  # a clock may be wrong, but a date must print


def _text(longest: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": longest}


def _hex(length: int) -> dict[str, Any]:
    return _text(length) | {"pattern": f"^[0-9a-f]{{{length}}}$"}


def _count(highest: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": 0, "maximum": highest}


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


_ANSWER = _object(
    key=_hex(8),
    lesson=_text(500),
    kind=_text(40),
    prompt=_text(20_000),
    text=_text(20_000),
    reply=_text(20_000),
    attempts=_count(10**6),
    solved={"type": "boolean"},
    missed={"type": "array", "items": _text(2000), "maxItems": 100},
    votes={
        "type": "object",
        "propertyNames": {"enum": ["1", "2"]},
        "additionalProperties": _text(2000),
    },
    at=_count(_LAST_MS),
)
_STUDENT = Draft202012Validator(
    _object(
        id=_hex(16),
        name=_text(80),
        named=_count(_LAST_MS),
        answers={"type": "array", "items": _ANSWER, "maxItems": MOST_ANSWERS},
    )
)


@dataclass(frozen=True)
class Answer:
    """The latest answer to one exercise. `docs/classroom.md` describes the fields."""

    key: str
    lesson: str
    kind: str
    prompt: str
    text: str
    reply: str
    attempts: int
    solved: bool
    missed: list[str]
    votes: dict[str, str]
    at: int

    @classmethod
    def of(cls, record: dict[str, Any]) -> "Answer":
        answer = cls(**{each.name: record[each.name] for each in fields(cls)})
        if answer.kind == "Prediction" and answer.text and not answer.votes:
            return replace(answer, votes={"1": answer.text})  # JupyterLab knows of no rounds
        return answer

    def merged(self, other: "Answer", closed_rounds: Iterable[str]) -> "Answer":
        """The later of the two, whichever arrived first. A vote in a closed round stays."""
        earlier, later = (self, other) if other.at >= self.at else (other, self)
        final = {round_: self.votes[round_] for round_ in closed_rounds if round_ in self.votes}
        return replace(
            later,
            solved=earlier.solved or later.solved,
            missed=list(dict.fromkeys(earlier.missed + later.missed)),
            votes=earlier.votes | later.votes | final,
        )


@dataclass(frozen=True)
class Student:
    """One browser's work. `named` is when the name was typed, and `lock` a hash of its secret."""

    id: str
    name: str = ""
    named: int = 0
    answers: dict[str, Answer] = field(default_factory=dict)
    lock: str = ""

    @classmethod
    def of(cls, document: dict[str, Any]) -> "Student":
        if fault := next(_STUDENT.iter_errors(document), None):
            place = ".".join(map(str, fault.absolute_path))[:60] or "a field"
            raise InputError(f"In the answers, {place} is missing, too long or of the wrong kind.")
        answers = {record["key"]: Answer.of(record) for record in document["answers"]}
        return cls(document["id"], document["name"], document["named"], answers)

    @classmethod
    def of_stored(cls, content: bytes) -> "Student":
        document = read_document(content, "answers")
        return replace(cls.of(document), lock=document["lock"])

    @classmethod
    def of_download(cls, content: bytes) -> "Student":
        """From the last line of the Markdown, where nothing that a student types can stand."""
        line = content.strip().rpartition(b"\n")[2]
        require(
            line.startswith(b"<!--") and line.endswith(b"-->"),
            "It is neither a file of answers nor one of trials. Give the files as “Download my "
            "answers” and “Download my trials” save them.",
        )
        return cls.of(read_document(line[4:-3], "answers"))

    def stored(self) -> bytes:
        answers = [asdict(answer) for answer in self.answers.values()]
        return as_document("answers", vars(self) | {"answers": answers})


_COLUMNS = """student name lesson exercise kind prompt answer reply attempts solved first_vote
second_vote time_utc"""


def _row(student: Student, answer: Answer) -> list[object]:
    time = datetime.fromtimestamp(answer.at // 1000, UTC).strftime("%Y-%m-%d %H:%M:%S")
    return [
        f"s-{student.id}",  # a spreadsheet would round a bare 1234e567 as a number
        student.name,
        answer.lesson,
        f"e-{answer.key}",
        answer.kind,
        answer.prompt,
        answer.text,
        answer.reply,
        answer.attempts,
        int(answer.solved) if answer.kind not in ("Prediction", "Explanation") else "",
        answer.votes.get("1", ""),
        answer.votes.get("2", ""),
        time if answer.at else "",
    ]


def answers_csv(students: Iterable[Student]) -> bytes:
    """A row for each answer, by name. A spreadsheet runs none of its cells."""
    from rbitlab.study.writing import guard  # it brings pandas, which a server seldom needs

    table = io.StringIO()
    writer = csv.writer(table, quoting=csv.QUOTE_ALL)
    writer.writerow(_COLUMNS.split())
    for student in sorted(students, key=lambda each: (each.name.casefold(), each.id)):
        for answer in student.answers.values():
            if answer.text:
                writer.writerow(map(guard, _row(student, answer)))
    # The mark tells Excel that this is UTF-8. Half of an emoji cannot be encoded.
    return table.getvalue().encode("utf-8-sig", errors="replace")
