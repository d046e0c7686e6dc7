"""What lessons 0 to 7 say in prose, checked with each lesson's own code."""

import linecache
import re
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from pytest import approx
from scipy.optimize import minimize
from scipy.spatial import Delaunay
from scipy.special import softmax
from scipy.stats import binomtest, chi2

import rbitlab as rb
from rbitlab import plots
from rbitlab.inference.results import share_interval
from rbitlab.serving.pages import NOTEBOOKS
from rbitlab.study.samples import omni

SEEDS = range(1, 6)
HOUR, DAY = 3600, 86_400


@cache
def lesson(number):
    """The names that a lesson defines. `says` checks that its text holds these phrases."""
    (path,) = NOTEBOOKS.glob(f"{number:02}_*.ipynb")
    cells = nbformat.read(path, 4).cells
    names = {"__name__": path.stem}
    for cell in cells:
        if cell.cell_type == "code":
            file = f"<claims of cell {cell.id}>"
            linecache.cache[file] = (0, None, (cell.source + "\n").splitlines(True), file)
            exec(compile(cell.source, file, "exec"), names)
    text = " ".join(" ".join(cell.source for cell in cells).split())

    def says(*phrases):
        assert [phrase for phrase in phrases if phrase not in text] == []

    return SimpleNamespace(**names, says=says, text=text)


def consistent_with(share, outcomes):
    """Whether so many successes are no surprise (1 in 1,000) when each has this probability."""
    return binomtest(int(np.sum(outcomes)), np.size(outcomes), share).pvalue > 0.001


class TestRecallStudies:
    def test_the_delay_is_four_trials_and_a_pause(self):
        sentence = plots.Timetable().sentence(lesson(0).timetable(trial_time=10, pause=20))
        assert "its delay is 60 s" in sentence

    @pytest.mark.parametrize("seed", SEEDS)
    def test_two_designs_are_confounded_and_the_balanced_one_is_precise(self, seed):
        lesson(0).says("200 studies of each design", "Two designs find a difference")
        chosen, random, in_order, balanced = lesson(0).designs(seed=seed).values()
        assert len(chosen) == 200
        assert chosen.mean() > 5 and in_order.mean() == approx(8, abs=0.5)
        for fair in (random, balanced):
            assert abs(fair.mean()) < 3.3 * fair.std() / np.sqrt(200)
        assert max(in_order.std(), balanced.std()) < random.std() / 2

    @pytest.mark.parametrize("seed", SEEDS)
    def test_each_confound_goes_with_its_cause(self, seed):
        assert lesson(0).designs(practice=0, seed=seed)["Both, A first"].mean() == approx(
            0, abs=0.5
        )
        assert lesson(0).designs(spread=0, seed=seed)["People choose"].mean() == approx(0, abs=0.5)

    def test_the_latin_square(self):
        rows = re.findall(r"\| \d \| (\w) \| (\w) \| (\w) \|", lesson(0).text)
        assert [sorted(position) for position in zip(*rows, strict=True)] == [list("ABC")] * 3
        orders = ["".join(row) for row in rows]
        assert sum("AB" in order for order in orders) == 2
        assert not any("BA" in order for order in orders)


class TestForgettingCurves:
    def test_the_worked_example_is_in_the_opening_plot(self):
        lesson(1).says("= 0.41")
        assert lesson(1).forgetting()[""]["recall"][1] == approx(0.41, abs=0.005)

    def test_a_later_second_exposure_lowers_recall_there(self):
        early, late = (lesson(1).forgetting((0, t, 600))[""]["recall"][0] for t in (240, 400))
        assert late < early

    def test_half_lives(self):
        lesson(1).says("139, 277 and 555 s", "= 2166")
        assert_allclose(lesson(1).half_lives()["half_lives"][:3], [139, 277, 555], atol=0.5)
        assert lesson(1).half_lives(0.002, 0.6)["half_lives"][2] == approx(2166, abs=0.5)

    def test_the_real_study_is_as_described(self):
        lesson(1).says("45 Lithuanian words five times", "all four dots")
        by_word = omni().groupby(["participant", "item"])["correct"]
        assert set(by_word.size()) == {6} and set(by_word.count()) == {1}
        assert set(omni().groupby("participant")["item"].nunique()) == {45}
        groups = lesson(1).real_groups()
        assert_allclose(groups["delay"], [17 * 60, DAY, 3 * DAY, 7 * DAY], rtol=0.05)

    def test_no_ef_curve_fits_and_a_slowing_one_comes_closer(self):
        lesson(1).says("more than 30 points", "With γ = 0.15, the worst miss is about 10 points")

        def misses(result):
            return (result["groups"]["predicted"] - result["groups"]["recall"]).abs().to_numpy()

        curve = lesson(1).real_forgetting
        assert min(misses(curve(hours)).max() for hours in np.geomspace(0.01, 1e4, 400)) > 0.3
        assert misses(curve(0.39))[0] < 0.01 and misses(curve(83))[-1] < 0.01
        assert misses(lesson(1).slowing(gamma=0.15)).max() == approx(0.1, abs=0.02)

    def test_alpha_slides_the_curves_and_beta_changes_the_gaps_between_them(self):
        def places(**settings):
            return np.log(lesson(1).half_lives(**settings)["half_lives"])

        assert_allclose(places(alpha=0.05) - places(), -np.log(10))
        assert_allclose(np.diff(places()), np.log(2))
        assert (np.diff(places(beta=0.7)) > np.diff(places())).all()

    def test_the_schedule_alone_can_give_any_score(self):
        lesson(1).says("can score 5% or 95%", "even a poor memory scores 90%")

        def last_test(times, **memory):
            return lesson(1).forgetting(times, **memory)[""]["recall"][-1]

        assert last_test((0, 600)) < 0.05 and last_test((0, 10)) > 0.95
        assert last_test((0, 2), alpha=0.05) > 0.9
        assert last_test(range(0, 700, 60), alpha=0.05) > 0.9

    def test_each_repetition_halves_the_remaining_rate(self):
        lesson(1).says("falls to 0.0025 after one repetition, and to 0.00125 after two")
        assert_allclose(np.log(2) / lesson(1).half_lives()["half_lives"][1:3], [0.0025, 0.00125])

    def test_real_people_lose_much_at_once_and_the_rest_slowly(self):
        groups = lesson(1).real_groups()
        rates = -np.diff(np.log([1, *groups["recall"]])) / np.diff([0, *groups["delay"]])
        assert rates[0] > 100 * rates[1:].max() and rates.min() > 0


class TestDistortion:
    @pytest.mark.parametrize("seed", SEEDS)
    def test_the_quicker_technique_wins_in_every_sample(self, seed):
        tests = lesson(2).distortion(seed=seed)["tests"]
        assert (tests["difference"].iloc[:2] < 0).all() and (tests["p_value"].iloc[:2] < 0.05).all()

    def test_one_second_is_usually_significant_in_a_large_study(self):
        studies = [lesson(2).distortion(10, 9, 100, seed)["tests"] for seed in SEEDS]
        assert sum(tests["p_value"].min() < 0.05 for tests in studies) >= 4

    def test_the_delays_and_recall_of_the_first_test(self):
        lesson(2).says("510 s and 260 s", "recalls 44%", "A's 20% after 510 s")
        a, b = lesson(2).one_command().values()
        assert (a["times"][1], b["times"][1]) == (510, 260)
        assert_allclose([a["recall"][0], b["recall"][0]], [0.20, 0.44], atol=0.005)

    @pytest.mark.parametrize("seed", SEEDS)
    def test_the_two_answers_name_different_winners(self, seed):
        lesson(2).says("As run, B wins. On the same schedule, A wins.")
        as_run, schedule, technique = lesson(2).hidden_advantage(seed=seed)["answers"].to_numpy()
        assert as_run[2] < 0 < technique[1]
        assert as_run[0] == approx(schedule[0] + technique[0])

    @pytest.mark.parametrize("seed", SEEDS)
    def test_equal_memory_or_equal_pace_removes_one_share(self, seed):
        equal_memory = lesson(2).hidden_advantage(0, seed=seed)["answers"]["advantage"]
        assert abs(equal_memory["Technique's share"]) < abs(equal_memory["As run"]) / 4
        equal_pace = lesson(2).hidden_advantage(time_b=10, seed=seed)["answers"]["advantage"]
        assert equal_pace["Technique's share"] == approx(equal_pace["As run"])

    @pytest.mark.parametrize("seed", SEEDS)
    def test_the_rough_answer_is_within_two_points_of_the_fitted_one(self, seed):
        settings = {"advantage": 10 * seed, "time_a": 4.0 * seed, "time_b": 5.0, "seed": seed}
        rough = lesson(2).hidden_advantage_roughly(**settings)["answers"]["advantage"]
        assert_allclose(
            rough, lesson(2).hidden_advantage(**settings)["answers"]["advantage"], atol=2
        )

    def test_an_advantage_of_49_percent_ties_the_first_test(self):
        rates = [lesson(2).hidden_advantage(49, seed=seed)["rates"]["recall"] for seed in SEEDS]
        assert np.mean([each["A"].iloc[0] - each["B"].iloc[0] for each in rates]) == approx(
            0, abs=0.03
        )

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_with_rival_models_the_data_cannot_tell(self, seed):
        assert rb.compare(lesson(2).run_experiment(10, 5, 24, seed)).verdict == "cannot tell"

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_with_equal_delays_the_rival_models_can_tell(self, seed):
        better = lesson(2).MEMORY | {"alpha": lesson(2).MEMORY["alpha"] * 0.75}
        assert rb.compare(lesson(2).run_experiment(10, 10, 24, seed, better)).verdict == "differ"

    def test_the_parameters_rarely_differ(self):
        p = np.array([lesson(2).in_parameters(seed=seed)["p"] for seed in range(20)])
        assert consistent_with(0.05, p < 0.05)

    @pytest.mark.parametrize("seed", SEEDS)
    def test_the_first_third_and_fifth_dots_are_the_tests(self, seed):
        rates = lesson(2).distortion(seed=seed)["rates"]
        assert (rates["high"] - rates["low"]).max() < 0.08
        for name, curve in lesson(2).one_command().items():
            assert len(curve["recall"]) == 5
            assert_allclose(rates["recall"][name], curve["recall"][::2], atol=0.045)

    def test_equal_delays_remove_the_gap(self):
        pause = lesson(2).equalizing_pause(50, slow=10, fast=5, pause=10)
        plan = rb.Schedule.blocks(50, 5, pauses=[pause])
        assert np.ptp(plan.time[plan.item == 0]) == lesson(2).one_command()["A"]["times"][1]


class TestIndirectComparisons:
    def test_a_gains_more_at_every_delay_and_can_still_lose(self):
        result = lesson(3).gains(delay_a=300)
        assert (result["gains"]["A"] > result["gains"]["B"]).all()
        assert result["tested"]["A"][1] < result["tested"]["B"][1]

    def test_rates_mislead_and_parameters_do_not(self):
        studies = [lesson(3).two_studies(seed=seed) for seed in SEEDS]
        first = [each["rates"]["recall"].groupby(level=0).first() for each in studies]
        assert sum(rates["B"] > rates["A"] and rates["C2"] > rates["C1"] for rates in first) >= 4
        for each in studies:
            a, c1, b, c2 = (np.log10(fit.params["alpha"]) for fit in each["fits"].values())
            assert a < b < min(c1, c2) and abs(c1 - c2) < 0.06

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_a_weak_baseline_raises_the_gain_and_shows_in_the_parameters(self, seed):
        fair, weak = (lesson(3).two_studies(c2=c2, seed=seed) for c2 in (-1.6, -1.35))
        recall = [each["rates"]["recall"] for each in (fair, weak)]
        fair_gain, weak_gain = ((each["B"] - each["C2"]).mean() for each in recall)
        assert weak_gain > fair_gain + 0.05
        assert weak["fits"]["C1"].ellipse()[0].max() < weak["fits"]["C2"].ellipse()[0].min()

    def test_on_real_people_the_alpha_of_ef_depends_on_the_delay(self):
        lesson(3).says("a high α to match the real people's earliest test")
        groups = lesson(1).real_groups()
        alphas = (-np.log(groups["recall"]) / groups["delay"]).to_numpy()
        assert alphas[0] > 100 * alphas[-1]

    def test_nothing_is_gained_very_soon_or_very_late(self):
        for gains in lesson(3).gains()["gains"].values():
            assert max(gains[0], gains[-1]) < gains.max() / 8

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_recall_drops_overnight_and_equal_delays_make_the_baselines_agree(self, seed):
        recall = lesson(3).two_studies(first_pause=25, seed=seed)["rates"]["recall"].unstack()
        third, fourth, fifth = recall.to_numpy().T[2:]
        assert fourth.max() < 0.3 and min(third.min(), fifth.min()) > 0.9
        assert recall.loc["C1"].iloc[0] == approx(recall.loc["C2"].iloc[0], abs=0.04)

    def test_the_solution_prints_the_gains_that_the_panel_shows(self):
        sentence = plots.GainsOverBaseline().sentence(lesson(3).gains(delay_a=200, delay_b=45))
        for log_alpha, delay in [(-1.8, 200), (-1.7, 45)]:
            lesson(3).says(f"100 * gain({log_alpha}, {delay}):.1f")
            assert f"{100 * lesson(3).gain(log_alpha, delay):.1f} points" in sentence


class TestLikelihood:
    def test_the_terms_add_up_to_the_curve_whose_peak_moves_with_the_sample(self):
        results = [lesson(4).ten_answers(-2, seed) for seed in SEEDS]
        for each in results:
            assert np.log(each["terms"]).sum() == approx(np.interp(-2, each["x"], each["curve"]))
        peaks = [each["x"][each["curve"].argmax()] for each in results]
        assert len(set(peaks)) > 1 and np.mean(peaks) == approx(-2, abs=0.3)

    def test_the_worked_example(self):
        lesson(4).says("After 20 s, that guess predicts $p = 0.96$")
        result = lesson(4).ten_answers()
        assert result["recall"][result["delay"] == 20] == approx(0.96, abs=0.005)

    @pytest.mark.parametrize("seed", SEEDS)
    def test_the_distance_to_the_peak_follows_from_the_printed_numbers(self, seed):
        sentence = plots.HandFit().sentence(lesson(4).by_hand(seed=seed))
        guess, peak, below = map(float, re.findall(r"\d+\.\d", sentence))
        assert guess - peak == approx(below)

    def test_the_depths_of_the_cuts(self):
        lesson(4).says("1.92 below the peak", "than 3.0 below the peak")
        assert chi2.ppf(0.95, [1, 2]) / 2 == approx([1.92, 3.0], abs=0.005)

    def test_the_cut_covers_and_four_times_the_answers_halve_its_width(self):
        small, large = (
            np.array([lesson(4).more_answers(tests, seed)["interval"] for seed in range(100)])
            for tests in (40, 160)
        )
        assert np.ptp(large, axis=1).mean() / np.ptp(small, axis=1).mean() == approx(0.5, abs=0.05)
        assert consistent_with(0.95, (large[:, 0] < -2) & (large[:, 1] > -2))

    @pytest.mark.parametrize("seed", SEEDS)
    def test_a_higher_alpha_trades_against_a_higher_beta(self, seed):
        covariance = lesson(4).sample(150, seed)[1].covariance("display").to_numpy()
        assert covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]) > 0.7

    @pytest.mark.parametrize("seed", SEEDS)
    def test_the_parabola_is_better_in_logs(self, seed):
        def error(scale):
            hessian, exact = lesson(4).curvature(100, scale, seed)["intervals"].values()
            return np.abs(hessian / exact.to_numpy(float) - 1).max()

        assert error("display") < 0.2 < error("natural")

    @pytest.mark.parametrize("seed", SEEDS)
    def test_a_good_guess_has_recalled_items_above_its_line(self, seed):
        result = lesson(4).by_hand(-2, 0.4, seed)
        above = result["delay"] < result["half_lives"][result["k"].astype(int)]
        assert above[result["recalled"]].mean() > 0.5 > above[~result["recalled"]].mean()
        assert result["loglik"] < result["fit"].loglik

    @pytest.mark.parametrize("seed", SEEDS)
    def test_the_ellipse_lies_about_3_below_the_peak(self, seed):
        data, fit = lesson(4).sample(150, seed)
        outline = zip(*fit.ellipse(), strict=True)
        heights = [lesson(4).log_likelihood(10**x, beta, **data) for x, beta in outline]
        assert fit.loglik - np.mean(heights) == approx(3, abs=0.3)

    @pytest.mark.parametrize("seed", SEEDS)
    def test_the_hill_is_lopsided_along_alpha_and_the_delta_method_converts(self, seed):
        raw, logs = (lesson(4).curvature(60, scale, seed) for scale in ("natural", "display"))
        alpha, (low, high) = raw["peak"][0], raw["intervals"]["Exact (profile)"]
        assert logs["peak"][0] == approx(np.log10(alpha))
        assert high - alpha > 2 * (alpha - low)
        lopsided = (high - alpha) / (alpha - low)
        lopsided_in_logs = np.log(high / alpha) / np.log(alpha / low)
        assert abs(np.log(lopsided_in_logs)) < np.log(lopsided) / 2
        error, log_error = (
            np.sqrt(raw["fit"].covariance(scale).iloc[0, 0]) for scale in ("natural", "display")
        )
        assert log_error == approx(error / (alpha * np.log(10)))

    @pytest.mark.parametrize("recalled", [True, False])
    def test_the_derived_gradient_is_the_slope_of_the_log_likelihood(self, recalled):
        def height(alpha, beta):
            return lesson(4).log_likelihood(alpha, beta, np.array([2]), 100, recalled)

        gradient = lesson(4).derivation(recalled)["gradient"]
        values = {"alpha": 0.01, "beta": 0.4, "k": 2, "u": 0.01 * 0.6**2 * 100}
        derived = gradient.subs({each: values[each.name] for each in gradient.atoms(sp.Symbol)})
        steps = np.array([height(0.01 + 1e-8, 0.4), height(0.01, 0.4 + 1e-8)]) - height(0.01, 0.4)
        assert_allclose(np.array(derived, float).ravel(), steps / 1e-8, rtol=1e-4)


class TestCoverage:
    @pytest.mark.parametrize("tests", [100, 1000])
    def test_one_in_twenty_misses_at_any_size(self, tests):
        studies = [lesson(5).one_by_one(tests=tests, seed=seed)["studies"] for seed in SEEDS[:3]]
        assert consistent_with(0.95, [each.covered()["alpha"] for each in studies])

    @pytest.mark.parametrize("seed", SEEDS)
    def test_fitting_beta_too_makes_the_interval_much_wider(self, seed):
        lesson(5).says("an interval is about 1 wide", "a width of about 0.25 there")
        assert np.ptp(lesson(4).more_answers(100, seed)["interval"]) == approx(0.25, abs=0.03)
        covariance = lesson(4).sample(100, seed)[1].x_covariance
        if_beta_were_known = 1 / np.linalg.inv(covariance)[0, 0]
        assert np.sqrt(covariance[0, 0] / if_beta_were_known) > 2

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_a_failed_fit_is_a_miss_and_one_with_no_maximum_has_an_interval(self, seed):
        lesson(5).says("We count such a study as a miss")
        studies = lesson(5).one_by_one(tests=10, seed=seed)["studies"]
        assert studies.covered()["alpha"][studies.penalized].mean() > 0.5
        assert not replace(studies, failed=np.ones(200, bool)).covered().to_numpy().any()

    @pytest.mark.parametrize("seed", SEEDS[:3])
    @pytest.mark.parametrize("tests", [10, 100])
    def test_a_failed_fit_is_rare(self, tests, seed):
        lesson(5).says("That is rare")
        assert lesson(5).one_by_one(tests=tests, seed=seed)["studies"].failed.mean() < 0.02

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_the_widths_in_the_solution(self, seed):
        lesson(5).says("the width is about 1", "about 0.46")
        for tests, width, margin in [(100, 1, 0.05), (400, 0.46, 0.01)]:
            now = SimpleNamespace(result=lesson(5).one_by_one(tests=tests, seed=seed))
            assert lesson(5).mean_width(now) == approx(width, abs=margin)

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_guessing_ruins_the_coverage_unless_the_model_has_it(self, seed):
        lesson(5).says("every interval misses")
        table = plots.IntervalsAndTruth().table
        ignored = table(lesson(5).guessing(seed=seed))
        assert not ignored["holds"].any() and (ignored["estimate"] < -2).all()
        assert consistent_with(
            0.95, table(lesson(5).guessing(allowed_for=True, seed=seed))["holds"]
        )

    @pytest.mark.parametrize("seed", SEEDS[:2])
    def test_more_tests_do_not_mend_a_bias(self, seed):
        result = lesson(5).guessing(tests=1000, seed=seed)
        assert not plots.IntervalsAndTruth().table(result)["holds"].any()

    @pytest.mark.parametrize("seed", SEEDS[:2])
    def test_recovery_correlates_less_than_published(self, seed):
        assert (
            np.array(list(dict(lesson(5).recover(seed=seed).correlation).values())) < [0.997, 0.992]
        ).all()

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_small_studies(self, seed):
        lesson(5).says("about a third of the studies have no finite maximum")
        ten, _, hundred = lesson(5).validate(runs=400, largest=100, seed=seed)
        assert ten.covered("log")["alpha"].mean() > ten.covered("raw")["alpha"].mean() + 0.05
        assert ten.penalized.mean() == approx(1 / 3, abs=0.08)
        for hessian in ("raw", "log"):
            assert hundred.covered(hessian).mean().to_numpy() == approx(0.95, abs=0.05)

    def test_a_few_bfgs_intervals_are_far_too_narrow(self):
        truth, plan = lesson(5).setting(rb.EF, 1000)
        ratios = []
        for seed in SEEDS[:3]:
            studies = rb.coverage(rb.EF, truth, plan, 50, seed, bfgs=True)
            rough, exact = (np.ptp(studies.limits(h)[..., 0], axis=0) for h in ("bfgs", "raw"))
            ratios.extend(rough / exact)
        assert np.median(ratios) == approx(1, abs=0.05)
        assert 0 < np.mean(np.array(ratios) < 0.5) < 0.25

    def test_the_plots_band_agrees_with_the_formula_except_at_the_ends(self):
        lesson(5).says("that is 0.03, or 3 points", "93% in 200 studies is no cause for alarm")
        assert np.ptp(share_interval(190, 200)) / 2 == approx(0.03, abs=0.002)
        assert share_interval(186, 200)[1] > 0.95 and share_interval(10, 10)[0] < 0.8

    def test_a_miss_that_seems_to_touch_the_line_is_pointed_out(self):
        def sentence(highs):
            studies = pd.DataFrame({"estimate": -2.4, "low": -2.8, "high": highs, "failed": False})
            return plots.IntervalsAndTruth().sentence({"studies": studies, "truth": -2})

        assert "Study 2 misses so narrowly" in sentence([-1.99, -2.01, -2.3])
        assert "2 of the misses" in sentence([-2.01, -2.02])
        assert "touch" not in sentence([-1.99, -2.3])

    @pytest.mark.parametrize("seed", SEEDS[:2])
    def test_recovery_is_worst_where_nearly_all_answers_are_alike(self, seed):
        studies = lesson(5).recover(seed=seed)
        errors = (studies.estimates() - studies.truths())["alpha"].abs()
        log_alpha, beta = studies.truths().to_numpy().T
        history = rb.Schedule.iid(1000).draw(1, np.random.default_rng(seed)).take(0)
        exposure = (1 - beta[:, None]) ** history.feature("k") * history.feature("dt")
        recall = np.exp(-(10 ** log_alpha[:, None]) * exposure).mean(axis=1)
        usual = errors[(recall > 0.2) & (recall < 0.8)].mean()
        assert min(errors[recall > 0.99].mean(), errors[recall < 0.05].mean()) > 1.5 * usual

    @pytest.mark.parametrize("seed", SEEDS[:2])
    def test_the_log_hessian_changes_only_the_interval_of_alpha(self, seed):
        for model, changed in [(rb.EF, [True, False]), (rb.ACTR, [False] * 3)]:
            studies = rb.coverage(model, *lesson(5).setting(model, 300), 10, seed)
            same = np.isclose(studies.limits("raw"), studies.limits("log"), equal_nan=True)
            assert (~same.all(axis=(0, 1))).tolist() == changed

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_a_hundred_studies_cannot_rank_bfgs_and_the_exact_hessian(self, seed):
        studies = rb.coverage(rb.EF, *lesson(5).setting(rb.EF, 1000), 100, seed + 1000, bfgs=True)
        rough, exact = (
            share_interval(studies.covered(hessian)["alpha"].sum(), 100)
            for hessian in ("bfgs", "log")
        )
        assert rough[1] > exact[0] and exact[1] > rough[0]


class TestInformativeness:
    def test_the_best_test_with_and_without_guessing(self):
        lesson(6).says("54% right answers", "worth less than half as much", "p = 0.2032")
        plain, guessed = (lesson(6).one_test(chance=chance) for chance in (0, 25))
        assert plain["recall"][plain["worth"].argmax()] == approx(0.2032, abs=0.001)
        assert guessed["recall"][guessed["worth"].argmax()] == approx(0.54, abs=0.005)
        assert guessed["worth"].max() < 0.5

    def test_what_a_tenth_more_alpha_does_to_each_test(self):
        lesson(6).says("falls by less than 1 point", "also falls by about 3 points")
        recall = np.array([0.9, 0.01, 0.5, 0.2])
        after = rb.EF.curve({"alpha": 0.011, "beta": 0.4}, [0], at=-np.log(recall) / 0.01)
        falls = 100 * (recall - after)
        assert (falls[:2] < 1).all() and falls[2:].round().tolist() == [3, 3]
        assert np.argmax(falls / np.sqrt(recall * (1 - recall))) == 3

    @pytest.mark.parametrize("seed", SEEDS)
    def test_a_hundred_answers_vary_less_at_a_fifth_than_at_a_half(self, seed):
        lesson(6).says("typically 5 points away from 50%", "only 4 points away from 20%")
        right = np.random.default_rng(seed).binomial(100, [0.5, 0.2], (5000, 2))
        assert right.std(axis=0).round().tolist() == [5, 4]

    def test_in_one_hour_the_best_schedule_has_hard_tests_first_and_easier_ones_later(self):
        lesson(6).says("One hour is too short", "accept that the later tests are easier")
        truth = lesson(6).TRUTH
        lesson(6).says("in under 3 minutes", "over 2 hours")
        hard = np.diff(rb.Schedule.constant_recall(rb.EF, truth, 0.2, exposures=10).time)
        assert hard[0] < 180 and hard[-1] > 2 * HOUR

        def times(log_gaps):
            return np.cumsum([0, *softmax(log_gaps) * HOUR])

        def loss(log_gaps):
            return -rb.information(rb.EF, truth, rb.Schedule.from_times(times(log_gaps))).total

        recall = rb.EF.predict(truth, times(minimize(loss, np.zeros(9)).x))
        assert recall[0] < 0.3 and (np.diff(recall) > 0).all()

    @pytest.mark.parametrize("chance", [0, 0.25])
    def test_the_lessons_weight_is_the_packages(self, chance):
        schedule = rb.Schedule.evenly_spaced(6, gap=150)
        found = rb.information(rb.EF, lesson(6).TRUTH, schedule, chance=chance)
        assert_allclose(lesson(6).weight(found.recall, chance), found.weight)

    def test_with_equal_gaps_each_test_is_worth_less_than_the_last(self):
        worth = plots.TestsAndTotal(HOUR).table(lesson(6).your_schedule())["worth"]
        assert worth.iloc[0] == approx(1, abs=0.01) and worth.is_monotonic_decreasing

    def test_the_better_schedule_has_more_information_and_ends_the_same_day(self):
        lesson(6).says("2.8 times the information")
        better = lesson(6).published("20% recall")
        assert better["information"].total / better["reference"] == approx(2.8, abs=0.05)
        assert better["schedule"].duration < 8 * HOUR

    def test_it_saves_people_only_if_they_are_alike_or_give_few_answers(self):
        def needed(**settings):
            return lesson(6).people_saved(**settings)["needed"][-1]

        lesson(6).says("20 × 1.46 = 29 people")
        assert round(needed(spread=0)) == 29
        assert needed(items=2) > 22 and 20 < needed() < 21.5

    def test_most_of_the_gain_goes_to_beta(self):
        usual, better = (
            lesson(6).published(name)["information"].standard_errors()
            for name in ("Two days", "20% recall")
        )
        assert usual["beta"] / better["beta"] > usual["alpha"] / better["alpha"] > 1
        lesson(6).says("gives 1.46 times the information")
        assert (usual["alpha"] / better["alpha"]) ** 2 == approx(1.46, abs=0.005)

    @pytest.mark.parametrize("seed", SEEDS[:2])
    def test_simulated_studies_agree_that_it_saves_almost_no_one(self, seed):
        plans, truth = lesson(6).schedules(), lesson(6).TRUTH
        errors = []
        for name in ("Two days", "20% recall"):
            trials = rb.simulate(rb.EF, truth, plans[name], 300, {"alpha": 0.3}, rng=seed)
            errors.append(rb.fit(rb.EF, trials).covariance("display").iloc[0, 0])
        assert errors[0] / errors[1] == approx(1, abs=0.25)

    def test_real_groups_differ_by_even_more(self):
        """A person's log₁₀ α is log₁₀(−ln recall), less a constant that the group shares."""
        recall = lesson(7).real_scores().clip(0.5 / 45, 44.5 / 45)
        assert np.log10(-np.log(recall)).std() > 0.3

    def test_the_published_schedules(self):
        assert lesson(6).published()["information"].by_trial["gain"].iloc[0] == 0
        recall = lesson(6).published("Equal gaps")["information"].recall
        assert recall[0] < 0.001 and recall[-1] > 0.999

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_observed_information_averages_to_the_expected(self, seed):
        result = lesson(6).luck(studies=1000, seed=seed)
        assert result["average"][-1] == approx(result["expected"][-1], rel=0.02)

    @pytest.mark.parametrize("alpha", [0.01, 0.001])
    def test_the_peak_is_at_20_percent_for_every_alpha(self, alpha):
        result = lesson(6).aim(alpha=alpha)
        assert result["levels"][np.argmax(result["totals"])] == 0.2032

    @pytest.mark.parametrize("seed", SEEDS[:2])
    def test_equal_information_gives_equal_area_and_unequal_shape(self, seed):
        designs = lesson(6).precision(seed=seed)
        kinds = designs["schedule"]
        area = (designs["area"] * designs["information"]).groupby(kinds).median()
        shape = (designs["sd alpha"] / designs["sd beta"]).groupby(kinds).median()
        assert area.to_numpy() == approx(1, abs=0.25) and shape.max() > 1.5 * shape.min()

    def test_the_schedules_are_as_described(self):
        plans = lesson(6).schedules()
        usual, better = (lesson(6).published(name) for name in ("Two days", "20% recall"))
        assert np.sum(np.array(lesson(6).TWO_DAYS) < HOUR) == 8
        assert len(plans["Two days"].time) == len(plans["20% recall"].time) == 15 * 10
        assert_allclose(better["information"].recall, 0.2)
        recall = usual["information"].recall[::15]
        assert np.sum(recall > 0.9) >= 2 and np.sum(recall < 0.001) == 1
        assert_allclose(np.diff(plans["Equal gaps"].time) / HOUR, 5, atol=0.25)

    def test_the_solution_has_growing_gaps_and_hard_first_tests(self):
        lesson(6).says("Try 0, 150, 350, 600, 900, 1300, 1750, 2300, 2900 and 3600 s")
        times = [0, 150, 350, 600, 900, 1300, 1750, 2300, 2900, 3600]
        recall = rb.EF.predict(lesson(6).TRUTH, times)
        assert (np.diff(times, 2) > 0).all() and recall[:2].max() < 1 / 3 and recall.max() < 0.9

    def test_harder_tests_need_a_longer_study(self):
        assert (np.diff(lesson(6).aim()["durations"][:-1]) < 0).all()


@cache
def studies_of_lesson_7(gap, runs):
    """P-values as [run, SD, method], from two seeds."""
    batches = [lesson(7).many_studies(gap=gap, runs=runs, seed=s, progress=float) for s in (1, 2)]
    return np.concatenate([list(batch)[-1]["p"] for batch in batches])


class TestPeopleDiffer:
    @pytest.mark.parametrize("seed", SEEDS)
    def test_real_people_differ_by_more_than_luck(self, seed):
        result = lesson(7).real_people(seed)
        assert result["real"].std() > 2 * result["alike"].std()

    def test_pooled_ellipses_are_small_and_miss_and_their_beta_is_too_low(self):
        truth = rb.EF.to_fitting(lesson(7).TRUTH)
        misses, betas = {"pooled": [], "mixed": []}, []
        for seed in range(1, 9):
            result = lesson(7).one_study(seed=seed)
            for group, pooled in result["pooled"].items():
                mixed = result["mixed"].estimates[group]
                assert np.ptp(pooled.ellipse()[0]) < np.ptp(mixed.ellipse()[0])
                betas.append(pooled.params["beta"])
                for method, fit in [("pooled", pooled), ("mixed", mixed)]:
                    error = fit.x[:2] - np.ravel(truth)
                    distance = error @ np.linalg.solve(fit.x_covariance[:2, :2], error)
                    misses[method].append(distance > chi2.ppf(0.95, 2))
        assert np.mean(misses["pooled"]) > 0.5 and consistent_with(0.05, misses["mixed"])
        assert np.mean(betas) < 0.49

    def test_false_alarms(self):
        found = studies_of_lesson_7(gap=0, runs=20) < 0.05
        pooled, mixed = found[..., 0], found[..., 1]
        assert consistent_with(0.05, pooled[:, 0]) and consistent_with(0.05, mixed)
        assert (pooled[:, 2:].mean(axis=0) > 0.5).all()

    def test_both_methods_find_a_real_difference(self):
        assert ((studies_of_lesson_7(gap=0.3, runs=5)[:, 2] < 0.05).mean(axis=0) > 0.5).all()

    @pytest.mark.parametrize("seed", SEEDS)
    def test_more_people_with_fewer_commands_meet_the_task(self, seed):
        def reach(people, items):
            result = lesson(7).one_study(people=people, items=items, seed=seed)
            return lesson(7).reach(SimpleNamespace(result=result))

        assert reach(120, 10) <= 0.13 < reach(24, 50)

    def test_items_that_differ_fool_a_t_test_and_not_the_mixed_model(self):
        p = np.array([lesson(7).own_items(0.5, np.random.default_rng(seed)) for seed in range(60)])
        assert not consistent_with(0.05, p[:, 0] < 0.05) and consistent_with(0.05, p[:, 1] < 0.05)

    def test_the_real_people_were_tested_a_day_later(self):
        trials = omni().query("condition == 'C'")
        delays = trials.groupby(["participant", "item"])["time_s"].diff()[trials["correct"].notna()]
        assert delays.median() == approx(DAY, rel=0.05)

    @pytest.mark.parametrize("seed", SEEDS)
    def test_every_sample_shows_that_poolings_interval_is_too_narrow(self, seed):
        sentence = plots.TwoAnalyses().sentence(lesson(7).one_study(seed=seed))
        pooled, mixed = map(float, re.findall(r"± (\d\.\d+)", sentence))
        assert mixed > 2 * pooled

    @pytest.mark.parametrize("seed", SEEDS[:3])
    @pytest.mark.parametrize("spread", [0, 0.3, 0.5])
    def test_only_the_mixed_models_standard_error_grows_with_the_sd(self, spread, seed):
        lesson(7).says("The pooled fit reports under 0.02", "Pooling counts 3,600 answers")
        groups = lesson(7).run_experiment(spread, 24, 50, np.random.default_rng(seed))
        result = lesson(7).both_analyses(groups)
        pooled, mixed = (
            np.sqrt(np.mean([fit.covariance("display").iloc[0, 0] for fit in fits.values()]))
            for fits in (result["pooled"], result["mixed"].estimates)
        )
        assert result["pooled"]["A"].n == 3600 and pooled < 0.02
        # The SD is itself estimated from 48 people, to about a tenth.
        assert mixed == approx(np.sqrt(spread**2 / 24 + pooled**2), rel=0.33)

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_late_failures_come_from_those_who_forget_fastest(self, seed):
        trials = lesson(7).run_experiment(0.3, 120, 50, np.random.default_rng(seed))["A"].dropna()
        first, _, last = (
            1 - trials.groupby(["block", "participant"]).correct.mean().unstack().values
        )
        fast = first > np.median(first)
        assert last[fast].sum() / last.sum() > first[fast].sum() / first.sum() > 0.5

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_the_dots_are_closer_together_than_each_persons_own_fit(self, seed):
        groups = lesson(7).run_experiment(0.3, 24, 10, np.random.default_rng(seed))
        dots = lesson(7).both_analyses(groups)["mixed"].estimates["A"].population.estimates[:, 0]
        own = [rb.fit(rb.EF, each).x[0] for _, each in groups["A"].groupby("participant")]
        assert dots.std() < np.std(own) and np.corrcoef(dots, own)[0, 1] > 0.7

    @pytest.mark.parametrize("seed", SEEDS)
    def test_the_panel_shows_the_first_study_that_fools_pooling_and_says_so(self, seed):
        seven, rng = lesson(7), np.random.default_rng(seed)
        result = seven.one_study(seed=seed)
        studies = [seven.run_experiment(0.3, 24, 50, rng) for _ in range(result["number"])]
        *earlier, last = (seven.pooled_analysis(each)["pooled"] for each in studies)

        def in_errors(fits):
            a, b = fits.values()
            return abs(a.x[0] - b.x[0]) / np.sqrt(a.x_covariance[0, 0] + b.x_covariance[0, 0])

        assert max(map(in_errors, earlier), default=0) <= 2 * 1.96 < in_errors(last)
        assert in_errors(last) == in_errors(result["pooled"])
        assert f"Study {len(studies)} was the first" in plots.TwoAnalyses().sentence(result)

    def test_in_such_a_study_only_the_pooled_ellipses_lie_apart(self):
        def apart(fits):
            a, b = fits.values()
            inside_b = Delaunay(np.transpose(b.ellipse()))
            return (inside_b.find_simplex(np.transpose(a.ellipse())) < 0).all()

        studies = [lesson(7).one_study(seed=seed) for seed in range(1, 11)]
        assert all(apart(each["pooled"]) for each in studies if each["found"])
        assert sum(each["found"] for each in studies) >= 8
        assert sum(apart(each["mixed"].estimates) for each in studies) <= 2

    @pytest.mark.parametrize("gap", [0, 0.3])
    def test_the_rough_answer_finds_differences_as_often_as_the_fits_do(self, gap):
        rough = lesson(7).many_studies_roughly(24, 50, gap, 4000, seed=1)["p"] < 0.05
        fitted = studies_of_lesson_7(gap=gap, runs=5 if gap else 20) < 0.05
        for spread, method in np.ndindex(4, 2):
            share = rough[:, spread, method].mean().clip(0.01, 0.99)
            assert consistent_with(share, fitted[:, spread, method])

    def test_with_few_commands_the_dots_can_shrink_onto_a_line(self):
        lesson(7).says("the dots can shrink almost onto a line")

        def correlations(items):
            tables = (plots.EachPerson().table(lesson(7).each_person(items, s)) for s in range(10))
            return [abs(table.corr().iloc[0, 1]) for table in tables]

        assert max(correlations(5)) > 0.99 and max(correlations(100)) < 0.9

    def test_the_search_admits_when_it_finds_no_false_alarm(self):
        results = [lesson(7).one_study(spread=0, seed=seed) for seed in SEEDS]
        fair = [each for each in results if not each["found"]]
        assert fair and all("None of 10" in plots.TwoAnalyses().sentence(each) for each in fair)

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_the_formula_for_shrinkage_gives_the_dots(self, seed):
        trials = lesson(7).run_experiment(0.3, 60, 10, np.random.default_rng(seed))["A"]
        lesson(7).says("differ in only one parameter")
        fit = rb.fit(rb.EF, trials, vary=["alpha"])
        history, person = fit.table.history, fit.table.codes("participant")[0]
        tests = np.array([history.feature("k"), history.feature("dt"), fit.table.correct])
        grid, expected, alone = np.linspace(-4.5, -1, 701), [], []
        for code in range(60):
            k, delay, correct = tests[:, person == code]
            curve = lesson(4).log_likelihood(
                10 ** grid[:, None], fit.params["beta"], k, delay, correct == 1
            )
            own, error = grid[curve.argmax()], np.ptp(grid[curve > curve.max() - 0.5]) / 2
            alone.append(own)
            expected.append(lesson(7).shrunken(own, error, fit.x[0], fit.spread["alpha"]))
        dots = fit.population.estimates[:, 0]
        assert np.median(np.abs(dots - expected)) < np.median(np.abs(dots - alone)) / 2

    @pytest.mark.parametrize("seed", SEEDS[:2])
    def test_more_people_do_not_average_away_the_luck_of_the_items(self, seed):
        lesson(7).says("more people do not average it away")
        plan, rng = rb.Schedule.blocks(12, 10, pauses=[200] * 3), np.random.default_rng(seed)

        def scatter(people, spread):
            """Of a group's mean recall, from one study to the next."""
            settings = {"spread": {"alpha": 0.3}, "item_spread": {"alpha": spread}, "rng": rng}
            groups = (
                rb.simulate(rb.EF, lesson(7).TRUTH, plan, people, **settings) for _ in range(80)
            )
            return np.std([group["correct"].mean() for group in groups])

        # Sixteen times the people would leave a quarter of the scatter.
        assert scatter(384, 0) / scatter(24, 0) < 0.4
        assert scatter(384, 0.5) / scatter(24, 0.5) > 0.6
