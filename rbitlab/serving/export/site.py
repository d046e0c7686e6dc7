"""Write the static pages, and the scripts and styles that they share."""

import multiprocessing
import os
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote, unquote

from bokeh.util.paths import static_path

from rbitlab import glossary
from rbitlab.errors import InputError, require
from rbitlab.report.documents import STYLE
from rbitlab.serving.common import ONE_THREAD, STATIC, TEMPLATES
from rbitlab.serving.export.execution import lesson_parts
from rbitlab.serving.pages import Page, find_pages
from rbitlab.widgets.base import Widget, script

_SITE = SimpleNamespace(gallery_url="index.html", glossary_url="glossary.html", exported=True)
_OUR_MARK = b'<meta name="generator" content="rbitlab">'
_MOST_PROCESSES = 4


def export(target: Path, notebooks: Path) -> Iterator[Path]:
    """Write the site into `target`, and yield each page as it is written.

    A lesson that fails does not stop the others. The error at the end names each that did.
    """
    pages = find_pages(notebooks)
    lessons = [page for page in pages if page.lesson is not None]
    require(lessons, f"{notebooks} has no lessons: notebooks whose names start with a number.")
    _check_target(target, ["index", "glossary", *(lesson.name for lesson in lessons)])
    _write_shared_files(target / "rbitlab" / "static")
    art = (STATIC / "art.svg").read_text(encoding="utf-8")
    yield _write(target / "index.html", "gallery.html", pages=pages, art_file=art)
    yield _write(target / "glossary.html", "glossary.html", terms=glossary.terms())

    failures = []
    os.environ.update(ONE_THREAD)
    workers = min(_MOST_PROCESSES, os.cpu_count() or 1)
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, max_tasks_per_child=1)
    try:
        paths = [notebooks.resolve() / f"{lesson.name}.ipynb" for lesson in lessons]
        running = [pool.submit(lesson_parts, path) for path in paths]
        for lesson, parts in zip(lessons, running, strict=True):
            try:
                yield _write_lesson(target, lesson, lessons, parts.result())
            except InputError as error:
                failures.append(str(error))
            except BrokenProcessPool:
                failures.append(f"{lesson.name}.ipynb was not run to its end: a process died.")
    finally:
        pool.shutdown(cancel_futures=True)
    require(not failures, "\n  ".join(["Some lessons were not written.", *failures]))


def _check_target(target: Path, names: list[str]) -> None:
    require(not target.is_file(), f"{target} is a file. Name a folder to write the pages into.")
    for path in (target / f"{name}.html" for name in names):
        require(
            not path.exists() or _OUR_MARK in path.read_bytes(),
            f"{path} is not from an earlier export. Move it, or name another folder.",
        )


def _write_shared_files(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    ours = [STATIC / name for name in ("icon.svg", "site.css", "terms.js")]
    # Bokeh's copy of MathJax draws SVG, so it needs no font files.
    bokehs = [static_path() / "js" / name for name in ("bokeh.min.js", "bokeh-mathjax.min.js")]
    for path in ours + bokehs:
        shutil.copyfile(path, folder / path.name)
    own_script = Path(__file__).with_name("reading.js").read_text(encoding="utf-8")
    (folder / "reading.js").write_text(script("bridge.js") + own_script, encoding="utf-8")
    (folder / "widgets.css").write_text(str(Widget._css) + STYLE, encoding="utf-8")


def _write_lesson(target: Path, page: Page, lessons: list[Page], parts: list[Any]) -> Path:
    return _write(
        target / f"{page.name}.html",
        "reading.html",
        page=page,
        pages=lessons,
        parts=parts,
        definitions=glossary.definitions(),
    )


def _write(path: Path, template: str, **values: Any) -> Path:
    html = TEMPLATES.get_template(template).render(site=_SITE, base="", **values)
    path.write_text(_with_static_links(html), encoding="utf-8")
    return path


def _with_static_links(html: str) -> str:
    """A link to a lesson leads to its page, and one to a tool to the gallery's word on tools."""

    def static(link: re.Match[str]) -> str:
        name = unquote(link["name"])
        address = f"{quote(name)}.html{link['place'] or ''}"
        return f'<a{link["before"]} href="{address if name[0].isdigit() else "index.html#tools"}"'

    pattern = r'<a(?P<before>[^<>]*) href="(?P<name>[^":/]+)\.ipynb[^"#]*(?P<place>#[^"]*)?"'
    return re.sub(pattern, static, html)
