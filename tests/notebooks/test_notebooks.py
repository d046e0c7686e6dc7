"""What every notebook must satisfy. Cells run in this process, not in a real kernel."""

import json
import os
import warnings
from pathlib import Path

import nbformat
import pytest

from rbitlab import InputError
from rbitlab.widgets import Choice, Seed, Slider, exercises

NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
RELEASED = [
    "01_forgetting_curves.ipynb",
    "02_distortion.ipynb",
    "03_indirect_comparisons.ipynb",
    "04_likelihood.ipynb",
    "05_coverage.ipynb",
    "06_informativeness.ipynb",
    "07_people_differ.ipynb",
    "08_rival_models.ipynb",
    "09_response_times.ipynb",
    "10_build_your_own_model.ipynb",
    "11_power.ipynb",
    "12_published_studies.ipynb",
    "analyze.ipynb",
    "experiment.ipynb",
    "plan.ipynb",
]
each_notebook_of_the_release = pytest.mark.parametrize("name", RELEASED)
# The later lessons are too slow to sweep on every run.
FIRST_LESSONS = [path for path in NOTEBOOKS if path.name < "04"]
SWEPT = NOTEBOOKS if os.environ.get("RBITLAB_SWEEP_ALL") else FIRST_LESSONS


def is_lesson(path):
    return path.stem[0].isdigit()


def lab_only(cell):
    return "lab-only" in cell.metadata.get("tags", [])


def defaults(explorer):
    return {name: control.default for name, control in explorer.controls.items()}


def check_explorer(explorer, **values):
    """Fails where the page would show an error, or the browser could not be sent what it shows."""
    result = explorer.set(**defaults(explorer) | values).wait()
    assert not explorer.is_rough
    json.dumps([explorer.spec, explorer.status, explorer.shown], allow_nan=False)
    if result is not None:
        explorer.on_numbers()
        assert not {"nan", "nan%", "inf"} & {
            word.strip("().,;") for word in explorer.shown["sentence"].split()
        }


def check_exercise(exercise):
    assert exercise.check(exercise.right).right, exercise.spec["prompt"]
    assert exercise.spec["solution"]
    if not isinstance(exercise, exercises.Prediction | exercises.Explanation):
        assert exercise.wrong and exercise.spec["hints"], (
            f"name a mistake and give a hint: {exercise.spec['prompt']}"
        )
    for message, answer in exercise.wrong.items():
        assert vars(exercise.check(answer)) == {"right": False, "message": message}
    if isinstance(exercise, exercises.Task):
        assert not exercise.check({}).right, f"solved before it starts: {exercise.spec['prompt']}"


@each_notebook
def test_structure(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    about = notebook.metadata.rbitlab
    assert about.title == notebook.metadata.title and about.summary and about.minutes > 0
    assert notebook.metadata.kernelspec.name == "python3"
    assert notebook.cells[0].source.startswith("# ")
    for cell in notebook.cells:
        if cell.cell_type == "code":
            assert not cell.outputs and cell.execution_count is None
            folded = cell.metadata.get("jupyter", {}).get("source_hidden")
            assert len(cell.source.splitlines()) <= (32 if folded else 20), (
                f"too long:\n{cell.source}"
            )
    if is_lesson(path):
        text = "\n".join(cell.source for cell in notebook.cells if not lab_only(cell))
        assert all(part in text for part in ("## Exercises", "hand_in(", "## Takeaway"))


@each_notebook
def test_as_a_dashboard(path, run_notebook):
    explorers, questions = run_notebook(path, lab=False)
    assert len({explorer.name for explorer in explorers}) == len(explorers), (
        "links need distinct study names"
    )
    for explorer in explorers:
        for values in [{}, *filter(None, explorer.presets.values())]:
            check_explorer(explorer, **values)
            if is_lesson(path):
                assert explorer.shown["sentence"] and explorer.spec["code"]
    for each in questions:
        check_exercise(each)
    if is_lesson(path):
        assert explorers and any(isinstance(each, exercises.Prediction) for each in questions)
        assert not any(isinstance(each, exercises.Code) for each in questions), (
            "tag code exercises lab-only"
        )


@each_notebook
def test_with_the_lab_only_cells(path, run_notebook):
    shown, asked = run_notebook(path, lab=False)
    on_dashboard = {each.spec["prompt"] for each in asked}
    explorers, questions = run_notebook(path, lab=True)
    for explorer in explorers:
        if explorer.name not in {each.name for each in shown}:
            check_explorer(explorer)
    for each in questions:
        if each.spec["prompt"] not in on_dashboard:
            assert not any(feedback.right for _, feedback in each.attempts), (
                "the stub gives the answer away"
            )
            check_exercise(each)
    if is_lesson(path):
        unmarked = exercises.Prediction | exercises.Explanation
        assert sum(not isinstance(each, unmarked) for each in questions) >= 3
        assert any(isinstance(each, exercises.Code) for each in questions)


@each_notebook_of_the_release
def test_a_released_notebook_runs_unchanged(name, released, run_notebook):
    explorers, questions = run_notebook(released / "notebooks" / name, lab=True)
    for explorer in explorers:
        runs = explorer.controls.get("runs")
        check_explorer(explorer, **({"runs": runs.low} if isinstance(runs, Slider) else {}))
    for each in questions:
        solved = each.check(each.right).right
        # This one needs a posterior for each item, which now takes share=False (see the changelog).
        outdated = name.startswith("09") and isinstance(each, exercises.Task)
        assert solved != outdated, each.spec["prompt"]


def as_in_a_link(value):
    if isinstance(value, list):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def values_a_link_could_hold(explorer, name):
    control = explorer.controls[name]
    values = [control.default, *(each[name] for each in explorer.presets.values() if name in each)]
    if isinstance(control, Slider):
        values += [control.low, control.high]
    if isinstance(control, Choice):
        values += list(control.options)
    return map(as_in_a_link, values)


@pytest.mark.parametrize("name", [name for name in RELEASED if name[0].isdigit()])
def test_a_released_link_still_restores_its_controls(name, released, run_notebook):
    then = run_notebook(released / "notebooks" / name, lab=False)[0]
    now = {each.name: each for each in run_notebook(NOTEBOOKS[0].with_name(name), lab=False)[0]}
    for explorer in then:
        for key in [key for key, control in explorer.controls.items() if control.linked]:
            assert explorer.name in now and key in now[explorer.name].controls, (
                f"links hold {explorer.name}.{key}"
            )
            for value in values_a_link_could_hold(explorer, key):
                now[explorer.name].controls[key].clean(value)


@pytest.mark.parametrize("path", SWEPT, ids=lambda path: path.stem)
def test_at_the_ends_of_every_slider(path, run_notebook):
    for explorer in run_notebook(path, lab=False)[0]:
        for name, control in list(explorer.controls.items()):
            if isinstance(control, Slider) and not isinstance(control, Seed):
                for end in (control.low, control.high):
                    try:
                        check_explorer(explorer, **{name: end})
                    except InputError as refusal:
                        assert path not in FIRST_LESSONS, refusal
                        warnings.warn(f"{explorer.name}({name}={end}): {refusal}", stacklevel=1)
