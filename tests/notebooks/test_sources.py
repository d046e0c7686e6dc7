"""What the lessons attribute to the two papers, against their text in the reference folder.

Each fact is a lesson's own phrase, the place that it cites, and key words or numbers found there.
"""

import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from rbitlab.study.collins import SCHEDULES
from rbitlab.study.samples import hopper, omni

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
# By lesson: its phrase, a numbered section or a figure's caption, and what must stand there.
GORI = [
    (0, "in their Section 8.1", "8.1", ["motor memory", "strategies", "decision-making"]),
    (0, "*recall-based interaction techniques*, or RBITs", "1", ["(RBITs)"]),
    (1, "Fitts's law", "2.3", ["Fitts", "two parameters", "description"]),
    (2, "who named this effect", "3.2", ["coin", "distortion"]),
    (2, "leave the choice to the researcher", "6.3", ["definite answer", "context"]),
    (2, "your experiment's software", "6.3", ["novice mode", "separately", "skill"]),
    (2, "in their Fig. 2", "Figure 2:", ["distortion", "ellipses"]),
    (2, "pauses=[10, 200, 200, 200, 200]", "B.2", ["[10, 200, 200, 200, 200]", "50 commands"]),
    (3, "those of Fig. 1", "Figure 1:", ["indirect comparisons"]),
    (3, "[10, 10, 10, 200, 200, 100_000, 200, 200]", "B.1", ["10, 10, 200, 200, 100000", ".75"]),
    (3, "1000, 400, 400, 400, 86_400, 1000, 400]", "B.1", ["400, 400, 86400, 1000, 400]"]),
    (3, "little reason to improve the baseline", "3.2", ["incentive", "weak baselines"]),
    (3, "In their Section 8.3", "8.3", ["meta-analysis", "older", "feedback"]),
    (4, "follows Section 4", "4.2", ["delta method", "log-transform"]),
    (5, "Gori's Fig. 3", "Figure 3:", ["correlation", "100×100", "[-5, -1]", "[.05, .95]"]),
    (5, "Gori's Fig. 4", "B.3", ["Figure 4", "10000", "1000 repetitions", "[0, 5000]"]),
    (5, "Fig. 13 (ACT-R)", "Figure 13:", ["ACT-R", "coverage"]),
    (5, "In their Section 8.4", "8.4", ["small sample", "adaptive", "Firth", "Bayesian"]),
    (6, "tested their schedules only in simulation", "8.2", ["simulations", "did not conduct"]),
    (6, "800, 2000, 2200, 2400, 86_200, 86_400]", "B.5", ["800, 2000, 2200, 2400, 86200, 86400]"]),
    (6, "(Fig. 10, top)", "Figure 10:", ["two-day", "top panel", "p = 0.2", "bottom panel"]),
    (6, "(Fig. 8) tests one command", "B.4", ["Figure 8", "17280", "N = 100", "one command"]),
    (6, "(Fig. 7) draws each test's", "Figure 7:", ["iid", "N = 150"]),
    (6, "their Fig. 6 explains", "Figure 6:", ["observed information", "averaging"]),
    (6, "over 1,000 simulated studies", "B.5", ["1000 Repetitions"]),
    (6, "near 10% for α = 0.001", "5.3", ["Figure 9", r"p = 0.1 for $\alpha = 1e^{-3}$"]),
    (6, "as in Fig. 11", "Figure 11:", ["Standard deviation", "information"]),
    (7, "whose ellipses come from pooling", "Figure 5:", ["density", "same parameters"]),
    (8, "EF and ACT-R follow", "6.1", ["ACT-R", r"\Delta t_i^{-d}", r"\frac{\tau - m}{s}"]),
    (11, "follows Fig. 12", "Figure 12:", ["p-values", "Fisher", "Stouffer"]),
    (11, "gap=0.2, participants=48", "B.6", ["10^{-2.1}", "10^{-1.9}", "48 participants"]),
    (12, "follows Fig. 14", "6.2", ["Figure 14", "ABC", "10^{-2.5}", ".77"]),
    (12, "the intervals *very wide*", "6.2", ["very wide", "less information", "priors", "tune"]),
    (12, "and combining the estimates", "8.3", ["meta-analysis", "ABC"]),
]
COLLINS = [
    (8, "Predictive Performance Equation", ["Predictive Performance Equation (PPE)"]),
    (8, "Collins, Sense, Krusmark and Jastrzembski", ["Florian Sense", "Krusmark", "Jastrzembski"]),
    (8, r"M = (a + N)^{0.1}\; T^{-d}", ["(a + N)^c * T_i^{-d}"]),
    (8, r"d = b + m\,S", ["b + m * St_i"]),
    (8, r"d_j = a + c\,e^{M_j}", [r"\alpha + c e^{A_{i-1}"]),
    (9, r"F\,e^{-f M}", ["Fe^{-f * M_i}"]),
    (9, "$F e^{-M}$", ["Fe^{-A_i}"]),
    (9, "practice until mastery", ["adaptive system", "mastery"]),
    (9, "tried 17 schedules", ["17 individual", "presented 20 times", "presented 2 times"]),
    (9, "three items", ["3 digit/droodle pairs"]),
    (9, "gamma-distributed times for all answers, with 6 s", ["gamma distribution", "6 seconds"]),
    (9, "fitted each item alone", ["individual items"]),
    (9, "Among 38 real people, they found PPE favoured for 31", ["31 out of 38", "unanimously"]),
]
# Read from the figures and the authors' scripts, which the text of the papers does not hold.
NOTES = [
    (5, "report 0.997 and 0.992", ".997 (log10 α), .992 (β)"),
    (5, '{"d": 0.4, "s": 0.1, "tau": -0.5}', "d .4, s .1, τ −.5"),
    (9, "h = 0.025", "h = 0.025"),
    (9, "Their data and priors are not public", "data and priors are not public"),
    (12, "0 300 300 300 300 80000 300 300", "0, 300, 300, 300, 300, 80000, 300, 300"),
]


def assert_says(number, phrase):
    (path,) = NOTEBOOKS.glob(f"{number:02}_*.ipynb")
    text = " ".join(cell.source for cell in nbformat.read(path, 4).cells)
    assert phrase in " ".join(text.split())


def paper(shared, author):
    (path,) = (shared / "papers").glob(f"{author}*.txt")
    return path.read_text("utf-8")


def passage(text, place):
    """A figure's caption, or a section up to the next heading."""
    start = rf"^{re.escape(place)} .*?"
    end = "$" if place.startswith("Figure") else r"(?=^(?:\d|[AB])(?:\.\d)? [A-Z*]|\Z)"
    return re.search(start + end, text, re.MULTILINE | re.DOTALL)[0]


@pytest.mark.parametrize(("number", "phrase", "place", "words"), GORI)
def test_what_is_cited_from_gori(shared, number, phrase, place, words):
    assert_says(number, phrase)
    cited = passage(paper(shared, "gori"), place)
    assert [word for word in words if word not in cited] == []


@pytest.mark.parametrize(("number", "phrase", "words"), COLLINS)
def test_what_is_cited_from_collins(shared, number, phrase, words):
    assert_says(number, phrase)
    assert [word for word in words if word not in paper(shared, "collins")] == []


@pytest.mark.parametrize(("number", "phrase", "noted"), NOTES)
def test_what_comes_from_the_figures_and_scripts(shared, number, phrase, noted):
    assert_says(number, phrase)
    assert noted in (shared / "science.md").read_text("utf-8")


def test_the_17_schedules_are_those_of_the_papers_table(shared):
    table = pd.read_csv(shared / "data" / "collins_schedules.csv").filter(regex=r"^d\d")
    assert sorted(SCHEDULES.values()) == sorted(table.to_numpy().tolist())


@pytest.mark.parametrize(
    ("sample", "lessons", "credits"),
    [
        (omni, [1, 7, 8], ["NYU Computation and Cognition Lab", "MIT"]),
        (hopper, [13], ["William Hopper", "Massachusetts Amherst", "LB4L2", "wjhopper/FAM", "CC0"]),
    ],
)
def test_real_data_are_whole_and_credited(shared, sample, lessons, credits):
    name = f"{sample.__name__}.csv"
    original = pd.read_csv(shared / "data" / name)
    assert (len(sample()), sample()["correct"].sum()) == (len(original), original["correct"].sum())
    (row,) = re.findall(
        rf"^\| `{name}`.*", (shared / "data" / "README.md").read_text("utf-8"), re.M
    )
    for credit in credits:
        assert credit in row
        for number in lessons:
            assert_says(number, credit)
