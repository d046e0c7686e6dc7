"""Run a lesson as a dashboard does. It takes over its process, so each lesson gets a new one."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nbformat
from IPython.core.display_trap import DisplayTrap
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from IPython.utils.capture import capture_output
from traitlets.config import Config

from rbitlab.errors import InputError
from rbitlab.serving.export.parts import Part, output_parts, prose


@contextmanager
def executed(path: Path) -> Iterator[list[tuple[Any, list[dict]]]]:
    """The dashboard's cells, each with its outputs. An error in the block names the lesson too."""
    try:
        cells = nbformat.read(path, 4).cells
        shown = [cell for cell in cells if "lab-only" not in cell.metadata.get("tags", [])]
        os.chdir(path.parent)
        with tempfile.TemporaryDirectory(prefix="rbitlab-") as scratch:
            config = Config(HistoryManager={"enabled": False})
            shell = InteractiveShell.instance(config=config, ipython_dir=scratch)
            shell.display_trap = DisplayTrap(hook=_show_last_value)
            yield [
                (cell, _run(shell, cell.source) if cell.cell_type == "code" else [])
                for cell in shown
            ]
    except Exception as error:  # The notebook's own kinds of error cannot leave this process.
        raise InputError(f"{path.name} failed ({type(error).__name__}: {error}).") from None


def lesson_parts(path: Path) -> list[Part]:
    """Everything that the lesson shows, in order, with its folds opened."""
    # As on a page, studies and folds start only when every cell has run.
    with executed(path) as cells:
        parts = []
        for cell, bundles in cells:
            if cell.cell_type == "markdown":
                parts.append(prose(cell.source))
            parts += [part for bundle in bundles for part in output_parts(bundle)]
        return parts


def _show_last_value(value: object) -> None:
    """Without this, a shell that has no kernel would only print a cell's last value."""
    if value is not None:
        display(value)


def _run(shell: InteractiveShell, source: str) -> list[dict]:
    """What the cell prints and displays, each as Jupyter's bundle of formats."""
    with capture_output() as captured:
        shell.run_cell(source, store_history=True).raise_error()
    printed = [{"text/plain": captured.stdout}] if captured.stdout.strip() else []
    return printed + [output.data for output in captured.outputs]
