"""What holds for the prose of every lesson, and for what the instructor's guide says of them."""

import html
import math
import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest

from rbitlab.widgets import Choice, exercises

ROOT = Path(__file__).parents[2]
LESSONS = sorted((ROOT / "notebooks").glob("[0-9]*.ipynb"))
GUIDE = (ROOT / "docs" / "teaching.md").read_text("utf-8")
each_lesson = pytest.mark.parametrize("number", range(len(LESSONS)))
ON_EVERY_PANEL = {"New sample", "Show the numbers"}
NUMBER = r"[−-]?\d+(?:,\d{3})*(?:\.\d+)?"
# From how the lessons print arithmetic to how Python writes it.
NOTATION = [
    (r"\\frac\{(\d+)\}\{(\d+)\}", r"(\1/\2)"),
    (r"\\,\s*e\^", "*e^"),
    (r"\be\^\{([^{}]*)\}|\be\^(\d)", r"exp(\1\2)"),
    (r"\^\{([^{}]*)\}|\^(\d)", r"**(\1\2)"),
    (r"(\d) \\sqrt", r"\1*\\sqrt"),
    (r"\\sqrt\{([^{}]*)\}", r"sqrt(\1)"),
    (r"\\?\bln (\d[\d.]*\d|\d)", r"ln(\1)"),
    (r"\\times|×", "*"),
    (r"\\(?=ln|exp)", ""),
    (r"(?<=\d) s\b", ""),
    ("−", "-"),
]
SUM = re.compile(r"((?:exp|ln|sqrt|[\d.()*/+\- ])+)= (-?\d+(?:\.\d+)?)(%?)(?![\d.]*(?: [*/+-]|\*))")
FUNCTIONS = {"exp": math.exp, "ln": math.log, "sqrt": math.sqrt}


def plain(markup):
    return html.unescape(re.sub(r"</?\w[^>]*>", "", markup))


@pytest.fixture(scope="module")
def lesson(run_notebook):
    """By number: a lesson's `explorers`, `exercises`, `source` and gallery `card`."""

    @cache
    def run(number):
        explorers, questions = run_notebook(LESSONS[number], lab=True)
        notebook = nbformat.read(LESSONS[number], 4)
        joined = "\n".join(cell.source for cell in notebook.cells).replace('"\n    "', "")
        return SimpleNamespace(
            explorers=explorers,
            exercises=questions,
            source=" ".join(joined.split()),
            markdown=[cell.source for cell in notebook.cells if cell.cell_type == "markdown"],
            card=notebook.metadata.rbitlab,
        )

    return run


def of_kind(lesson, kind):
    return [each for each in lesson.exercises if isinstance(each, kind)]


def names_on_the_page(lesson):
    names = set(ON_EVERY_PANEL)
    for explorer in lesson.explorers:
        names |= set(explorer.presets)
        for control in explorer.controls.values():
            names |= {control.label, *(control.options if isinstance(control, Choice) else ())}
    return names


def printed_sums(text):
    """Each sum of plain numbers in the text: as printed, its true value, and its printed value."""
    for pattern, python in NOTATION:
        text = re.sub(pattern, python, text)
    for found in SUM.finditer(text):
        expression, printed, percent = found.groups()
        expression = expression.split(". ")[-1].strip()
        if not re.search(r"\d.*[*/+-].*\d|exp|ln", expression):
            continue
        try:
            value = eval(expression, dict(FUNCTIONS))
        except SyntaxError:  # the end of a formula with letters in it
            continue
        yield found[0], value * (100 if percent else 1), printed


def test_sums_are_read_as_printed():
    text = r"So $\ln 0.8 + \ln(1 - 0.3) = -0.58$, and 50 × 10 s + 10 s = 500 s. Take k = 2."
    assert [(round(value, 2), printed) for _, value, printed in printed_sums(text)] == [
        (-0.58, "-0.58"),
        (510, "500"),
    ]


@each_lesson
def test_every_printed_sum_is_right(lesson, number):
    solutions = [plain(each.spec["solution"]) for each in lesson(number).exercises]
    for text in [*lesson(number).markdown, *solutions]:
        for whole, value, printed in printed_sums(text):
            last_digit = 10 ** -len(printed.partition(".")[2])
            assert value == pytest.approx(float(printed), abs=0.51 * last_digit), whole


@each_lesson
def test_a_worked_solution_prints_a_number_that_its_checker_accepts(lesson, number):
    for each in of_kind(lesson(number), exercises.Question):
        printed = re.findall(NUMBER, plain(each.spec["solution"]))
        assert any(each.check(value).right for value in printed), each.spec["prompt"]


@each_lesson
@pytest.mark.parametrize("seed", [2, 3])
def test_the_settings_of_a_solution_also_work_on_other_samples(lesson, number, seed):
    for each in of_kind(lesson(number), exercises.Task):
        # These solutions name no settings, since the peak moves with the sample.
        follows_the_sample = each.explorer.name in ("ten_answers", "by_hand")
        if "seed" in each.explorer.controls and not follows_the_sample:
            assert each.check({**each.right, "seed": seed}).right, each.spec["prompt"]


@each_lesson
def test_the_controls_that_the_text_names_exist(lesson, number):
    asked_for = r"\b(?:[Pp]ress|[Tt]ick|[Mm]ove|[Dd]rag|[Ss]et|[Ll]eave) \*\*(.+?)\*\*"
    named = set(re.findall(asked_for, lesson(number).source))
    assert named <= names_on_the_page(lesson(number))


def rows_of_the_guide(heading):
    section = GUIDE.split(f"## {heading}\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines[1:]]


@each_lesson
def test_the_guide_lists_each_lesson_as_it_is(lesson, number):
    rows = rows_of_the_guide("The lessons")
    assert len(rows) == len(LESSONS)
    title, minutes, builds_on, data, _ = rows[number]
    own = lesson(number)
    assert (title, int(minutes)) == (f"{number} {own.card.title}", own.card.minutes)
    (needs,) = re.findall(r"\*\*You need\*\*.*", own.markdown[0])
    linked = [str(int(each)) for each in re.findall(r"\((\d\d)_\w+\.ipynb\)", needs)]
    assert builds_on == ", ".join(linked)
    assert data.startswith("Real") == ("rbitlab.study.samples" in own.source)


@each_lesson
def test_each_lesson_has_the_exercises_that_the_guide_promises(lesson, number):
    own = lesson(number)
    on_the_dashboard = exercises.Question | exercises.Task | exercises.Explanation
    assert len(of_kind(own, on_the_dashboard)) >= 3
    for kind in (exercises.Prediction, exercises.Explanation, exercises.Code):
        assert of_kind(own, kind)
    cards = [row[0] for row in rows_of_the_guide("Exercises and handing in")]
    assert {each.heading.split(" (")[0] for each in own.exercises} <= set(cards)


def test_the_guide_points_to_controls_and_sections_that_exist(lesson):
    pointers = [shown for _, shown in rows_of_the_guide("Common misconceptions")]
    in_lessons = [found for each in pointers if (found := re.match(r"Lesson (\d+)(.*)", each))]
    assert len(in_lessons) == len(pointers) - 1  # the last is about Analyze
    for found in in_lessons:
        own = lesson(int(found[1]))
        assert set(re.findall(r"\*\*(.+?)\*\*", found[2])) <= names_on_the_page(own)
        for title in re.findall(r"(?<!\*)\*([A-Z][^*]+)\*(?!\*)", found[2]):
            assert f"## {title}" in own.source or f'deeper("{title}"' in own.source, title
