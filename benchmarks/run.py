"""rbitlab beside its peers on the same work, how it scales, and how quickly its pages answer.

Prints Markdown tables, and fails if an answer differs from a peer's.
Needs Linux and the `test` extra.
"""

import argparse
import os
import platform
import re
import secrets
import sys
import time
from pathlib import Path
from statistics import median

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for the peers too

import numpy as np
import scaling
from reading import in_fresh_process

DOCS = Path(__file__).parents[1] / "docs" / "benchmarks.md"
disagreements = []


def rounded(value):
    return f"{float(f'{value:.2g}'):,.10g}"


def spoken(seconds):
    return f"{rounded(seconds * 1000)} ms" if seconds < 0.995 else f"{rounded(seconds)} s"


def cost(measured):
    return f"{spoken(measured[0])}, {measured[1]:,.0f} MB"


def met(holds):
    return "met" if holds else "**missed**"


def peers(wanted, rng):
    import races

    yield "Job", "rbitlab", "Peer", "Its time", "Ratio", "Target", "Agreement"
    for race in (race for race in races.RACES if wanted(race.__name__)):
        try:
            for row in race(rng):
                ratio = row.theirs / row.ours
                ratio -= ratio % 10 ** (np.floor(np.log10(ratio)) - 1)  # rounded down
                target = (
                    f"{row.target:,}x, {met(row.theirs >= row.target * row.ours)}"
                    if row.target
                    else ""
                )
                if not row.agrees:
                    disagreements.append(f"{row.job}, against {row.peer}: {row.agreement}")
                agreement = row.agreement if row.agrees else f"**differ:** {row.agreement}"
                times = spoken(row.ours), row.peer, spoken(row.theirs)
                yield row.job, *times, f"{rounded(ratio)}x", target, agreement
        except races.Absent as reason:
            yield race.__name__, "", f"Skipped: {reason}", "", "", "", ""


def chosen_pages(wanted):
    from rbitlab.serving.pages import find_pages

    return [page for page in find_pages() if wanted(page.name)]


def sliders(wanted, _rng):
    import pages

    times = "To repaint", "Within 100 ms", "Nothing to compute", "Slowest end"
    yield "Page", "Study", "Sliders", "The slowest", *times
    chosen = chosen_pages(wanted)
    for panel in pages.sliders(chosen) if chosen else ():
        about = panel.page.name, panel.name, str(panel.sliders), panel.slowest
        if not panel.seconds:
            yield *about, "**nothing was repainted**", "", "", ""
            continue
        others = [spoken(each) if each else "" for each in (panel.replayed, panel.slowest_end)]
        yield *about, spoken(panel.seconds), met(panel.seconds <= 0.1), *others


def visits(wanted, _rng):
    import visitors

    moved = "HTTP", "Within 1.8 MB", "Websocket"
    yield "Page", *moved, "First visitor", "Later visitor", "Ratio to lesson 1", "Within 2x"
    chosen = chosen_pages(wanted)
    for page, first, later, lesson_1 in visitors.visits(chosen) if chosen else ():
        ratio = later.cpu_seconds / lesson_1.cpu_seconds
        yield (
            page.name,
            f"{first.http_bytes / 1e6:.2f} MB",
            met(first.http_bytes <= 1.8e6),
            f"{first.websocket_bytes / 1e6:.2f} MB",
            spoken(first.cpu_seconds),
            spoken(later.cpu_seconds),
            f"{ratio:.2f}",
            "not a lesson" if page.lesson is None else met(ratio <= 2),
        )


def thirty(wanted, _rng):
    import visitors

    yield "Visitors", "Working pages", "Measure", "Lesson 1", "Lesson 7", "Ratio", "Within 1.5x"
    measures = {
        "seconds_to_plots": "Until every panel has a first answer",
        "seconds": "Until every answer is finished",
        "cpu_seconds": "The server's CPU time",
    }
    for kind, rush in {"Scripts": visitors.scripted_rush, "Browsers": visitors.rush}.items():
        if not wanted(kind):
            continue
        both = rush(visitors.LESSON_1, 30), rush(visitors.LESSON_7, 30)
        working = sum(each.working for each in both)
        for field, measure in measures.items():
            first, seventh = (getattr(each, field) for each in both)
            if first and seventh:
                holds = seventh <= 1.5 * first and working == 60
                verdict = "" if field == "cpu_seconds" else met(holds)
                times = spoken(first), spoken(seventh), f"{seventh / first:.2f}"
                yield kind, f"{working} of 60", measure, *times, verdict


def opening(wanted, _rng):
    import pages

    yield "Page", "To its first plot", "Bare Voila page", "Ratio", "Within 1.5x"
    chosen = chosen_pages(wanted)
    found = list(pages.openings(chosen)) if chosen else []
    for page, ours, _ in found:
        bare = median(each[2] for each in found)
        yield page.name, spoken(ours), spoken(bare), f"{ours / bare:.2f}", met(ours <= 1.5 * bare)


def sizes(wanted, rng):
    yield "Job", "Sizes", "First call", "Small", "Usual", "Ten times"
    for job, ((unit, counts, _), _) in scaling.JOBS.items():
        if wanted(job):
            first, *rest = in_fresh_process(scaling.at_each_size, job, rng.integers(2**62))
            yield (
                job,
                f"{' / '.join(f'{n:,}' for n in counts)} {unit}",
                spoken(first[0]),
                *map(cost, rest),
            )
    if wanted("analyze"):
        costs = [cost(scaling.analyze_command(people, rng)) for people in scaling.PEOPLE]
        yield (
            "`rbitlab analyze --report`",
            "{} / {} / {} participants".format(*scaling.PEOPLE),
            "",
            *costs,
        )
    if wanted("page"):
        import pages

        seconds = pages.uploads([scaling.log_of(people, rng) for people in scaling.PEOPLE])
        counts = "{} / {} / {} participants".format(*scaling.PEOPLE)
        yield "**Analyze your study**, upload to verdict", counts, "", *map(spoken, seconds)
    for name in filter(wanted, ("copy", "export")):
        yield f"`rbitlab {name}`", "", "", "", cost(scaling.command_into_folder(name)), ""
    if wanted("serve"):
        import pages

        seconds, status = pages.serving()
        yield "`rbitlab serve`, to its link", "", "", "", cost((seconds, scaling.peak(status))), ""
    for name in sorted(scaling.untimed_names()) if wanted("") else ():
        yield f"`{name}`", "**not timed**", "", "", "", ""


def real(wanted, _rng):
    yield "File", "`read_trials`", *scaling.ON_TRIALS, "`rbitlab analyze`"
    for name in filter(wanted, scaling.REAL):
        if (scaling.DATA / name).exists():
            costs = [
                *in_fresh_process(scaling.on_real, name),
                scaling.command("analyze", scaling.DATA / name),
            ]
            yield f"`{name}`", *map(cost, costs)
        else:
            yield f"`{name}`", "Skipped: not in ../shared/data", "", *[""] * len(scaling.ON_TRIALS)


TABLES = {table.__name__: table for table in (peers, sizes, real, opening, sliders, visits, thirty)}


def hardware(seed, load):
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GB, "
        f"load average {load:.1f} at the start. Python {platform.python_version()}, "
        f"NumPy {np.__version__}. Seed {seed}."
    )


def measured(name, words, seed):
    """One table as Markdown, printed row by row; empty if the words choose none of its rows."""
    rows_named = [word.lower() for word in words if word not in TABLES]
    load, lines = os.getloadavg()[0], []
    rows = TABLES[name](
        lambda row: not rows_named or any(word in row.lower() for word in rows_named),
        np.random.default_rng(seed),
    )
    header = next(rows)
    for row in rows:
        new = [row] if lines else [header, ["---"] * len(header), row]
        lines += [f"| {' | '.join(cells)} |" for cells in new]
        print(*lines[-len(new) :], sep="\n", flush=True)
    if lines:
        lines.append(f"\n{hardware(seed, load)}\n")
        print(lines[-1], flush=True)
    return "\n".join(lines)


def write(name, table):
    before, start, rest = DOCS.read_text().partition(f"<!-- {name} -->\n")
    end = f"<!-- /{name} -->"
    DOCS.write_text(f"{before}{start}\n{table}\n{rest[rest.index(end) :]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    choice = f"tables ({', '.join(TABLES)}), or part of a row's name (fig4, 02, lkt); default: all"
    parser.add_argument("words", nargs="*", metavar="WORD", help=choice)
    parser.add_argument(
        "--write", action="store_true", help="put the tables into docs/benchmarks.md"
    )
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10**6), help="default: a fresh one"
    )
    args = parser.parse_args()
    if args.write and set(args.words) - set(TABLES):
        parser.error(f"--write takes whole tables: {', '.join(TABLES)}")
    start, tables = time.monotonic(), []
    for name in [word for word in args.words if word in TABLES] or TABLES:
        tables.append(measured(name, args.words, args.seed))
        if args.write and not (name == "peers" and disagreements):
            write(name, tables[-1])
    if not any(tables):
        parser.error(f"no row matches. Give {choice}")
    print(f"That took {time.monotonic() - start:.0f} s.")
    if disagreements:
        sys.exit("\n".join(["The answers differ:", *disagreements]))


if __name__ == "__main__":
    main()
