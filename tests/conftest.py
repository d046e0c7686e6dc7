import ast
import io
import linecache
import os
import subprocess
import zipfile
from pathlib import Path

# The matrices are tiny, and test workers would fight over BLAS threads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import nbformat
import pytest
from hypothesis import settings
from IPython.core.formatters import DisplayFormatter
from ipywidgets import Widget

from rbitlab.widgets import exercises
from rbitlab.widgets.explorer import Explorer
from rbitlab.widgets.folds import Fold

# The commit of version 0.1.0, whose examples and notebooks users have copied.
RELEASE = "9c0f48f"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and sample files beside the checkout, where there is one."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared")
    return folder


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """A folder with the README, the docs, the notebooks and the experiment of the release."""
    paths = ["README.md", "docs", "notebooks", "rbitlab/widgets/experiment_run.js"]
    command = ["git", "archive", "--format=zip", RELEASE, *paths]
    try:
        archive = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs git, and a clone with its history")
    folder = tmp_path_factory.mktemp("released")
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    return folder


def _run_cell(source, name, namespace):
    """Run a cell as a kernel does, and format the value of its last line."""
    linecache.cache[name] = (0, None, (source + "\n").splitlines(keepends=True), name)
    tree = ast.parse(source)
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, name, "exec"), namespace)
    shown = last and eval(compile(ast.Expression(last), name, "eval"), namespace)
    if shown is not None and not isinstance(shown, Widget):
        repr(shown)
        assert DisplayFormatter().format(shown)[0]


def _run_notebook(path, lab):
    made = []
    namespace = {"__name__": path.stem}
    exercises.ON_THIS_PAGE.clear()
    Widget.on_widget_constructed(made.append)
    try:
        for cell in nbformat.read(path, 4).cells:
            lab_only = "lab-only" in cell.metadata.get("tags", [])
            if cell.cell_type == "code" and (lab or not lab_only):
                _run_cell(cell.source, f"<{path.stem} cell {cell.id}>", namespace)
        # After the last cell, as on a page. The list grows, so folds within folds are opened too.
        for widget in made:
            if isinstance(widget, Fold):
                widget.on_open()
    finally:
        Widget.on_widget_constructed(None)
    explorers = [widget for widget in made if isinstance(widget, Explorer)]
    return explorers, list(exercises.ON_THIS_PAGE.values())


@pytest.fixture(scope="session")
def run_notebook():
    """`run_notebook(path, lab)` runs the cells in this process. It gives explorers and exercises.

    It opens every fold. With `lab=False` it leaves out the cells that a dashboard leaves out.
    """
    return _run_notebook
