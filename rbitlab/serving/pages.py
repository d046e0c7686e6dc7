"""Where the notebooks are, and what their metadata says of them."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from rbitlab.errors import InputError, require

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the notebooks inside the package; a checkout keeps them beside it.
NOTEBOOKS = (
    _PACKAGE / "notebooks" if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent / "notebooks"
)
_ART = _PACKAGE / "serving" / "static" / "art.svg"
_TOOLS = ["experiment", "analyze", "plan"]


@dataclass(frozen=True)
class Page:
    """A notebook, as the gallery lists it."""

    name: str
    title: str
    summary: str
    minutes: int | None
    lesson: int | None  # the number that starts the file's name; a tool has none

    @property
    def sketch(self) -> str:
        """The id of its card's drawing in art.svg. A page that has none gets a forgetting curve."""
        own = self.name.lstrip("0123456789_")
        return own if f'<g id="{own}"' in _ART.read_text(encoding="utf-8") else "forgetting_curves"


def _read_page(path: Path) -> Page:
    try:
        about = json.loads(path.read_bytes())["metadata"].get("rbitlab", {})
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path.name} is not a notebook. Repair it, or move it elsewhere."
        ) from error
    number = re.match(r"\d+", path.stem)
    lesson = int(number[0]) if number else None
    return Page(
        path.stem,
        about.get("title", path.stem),
        about.get("summary", ""),
        about.get("minutes"),
        lesson,
    )


def _reading_order(page: Page) -> tuple[int, int, str]:
    if page.lesson is not None:
        return 0, page.lesson, page.name
    if page.name in _TOOLS:
        return 1, _TOOLS.index(page.name), page.name
    return 2, 0, page.name


def find_pages(folder: Path = NOTEBOOKS) -> list[Page]:
    """The folder's notebooks in reading order: the numbered lessons, then the tools."""
    pages = [_read_page(path) for path in folder.glob("[!.]*.ipynb")]
    require(pages, f"There are no notebooks in {folder}. `rbitlab copy {folder}` puts them there.")
    return sorted(pages, key=_reading_order)


def copy_notebooks(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy the notebooks that `folder` lacks. Returns the files written, and the files kept."""
    require(not folder.is_file(), f"{folder} is a file. Name a folder to copy the notebooks into.")
    folder.mkdir(parents=True, exist_ok=True)
    copied, kept = [], []
    for source in sorted(NOTEBOOKS.glob("*.ipynb")):
        target = folder / source.name
        try:
            with target.open("xb") as file:
                file.write(source.read_bytes())
            copied.append(target)
        except FileExistsError:
            kept.append(target)
    return copied, kept
