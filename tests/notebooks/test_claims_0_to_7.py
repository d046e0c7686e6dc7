"""What lessons 0 to 7 say in prose, checked with each lesson's own code."""

import linecache
from functools import cache
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.stats import binomtest, chi2

import rbitlab as rb
from rbitlab import plots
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

    return SimpleNamespace(**names, says=says)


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
        assert balanced.std() < random.std() / 2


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

    def test_an_advantage_of_49_percent_ties_the_first_test(self):
        rates = [lesson(2).hidden_advantage(49, seed=seed)["rates"]["recall"] for seed in SEEDS]
        assert np.mean([each["A"].iloc[0] - each["B"].iloc[0] for each in rates]) == approx(
            0, abs=0.03
        )

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_with_rival_models_the_data_cannot_tell(self, seed):
        assert rb.compare(lesson(2).run_experiment(10, 5, 24, seed)).verdict == "cannot tell"

    def test_the_parameters_rarely_differ(self):
        p = np.array([lesson(2).in_parameters(seed=seed)["p"] for seed in range(20)])
        assert consistent_with(0.05, p < 0.05)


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


class TestCoverage:
    @pytest.mark.parametrize("tests", [100, 1000])
    def test_one_in_twenty_misses_at_any_size(self, tests):
        studies = [lesson(5).one_by_one(tests=tests, seed=seed)["studies"] for seed in SEEDS[:3]]
        assert consistent_with(0.95, [each.covered()["alpha"] for each in studies])

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_the_widths_in_the_solution(self, seed):
        lesson(5).says("the width is about 1", "about 0.46")
        for tests, width, margin in [(100, 1, 0.05), (400, 0.46, 0.01)]:
            now = SimpleNamespace(result=lesson(5).one_by_one(tests=tests, seed=seed))
            assert lesson(5).mean_width(now) == approx(width, abs=margin)

    @pytest.mark.parametrize("seed", SEEDS[:3])
    def test_guessing_ruins_the_coverage_unless_the_model_has_it(self, seed):
        lesson(5).says("Nearly every interval now misses")
        table = plots.IntervalsAndTruth().table
        ignored = table(lesson(5).guessing(seed=seed))
        assert ignored["holds"].mean() <= 0.1 and (ignored["estimate"] < -2).all()
        assert consistent_with(
            0.95, table(lesson(5).guessing(allowed_for=True, seed=seed))["holds"]
        )

    def test_more_tests_do_not_mend_a_bias(self):
        assert not plots.IntervalsAndTruth().table(lesson(5).guessing(tests=1000))["holds"].any()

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


class TestInformativeness:
    def test_the_best_test_with_and_without_guessing(self):
        lesson(6).says("54% right answers", "worth less than half as much", "p = 0.2032")
        plain, guessed = (lesson(6).one_test(chance=chance) for chance in (0, 25))
        assert plain["recall"][plain["worth"].argmax()] == approx(0.2032, abs=0.001)
        assert guessed["recall"][guessed["worth"].argmax()] == approx(0.54, abs=0.005)
        assert guessed["worth"].max() < 0.5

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

        lesson(6).says("20 people in place of 29")
        assert round(needed(spread=0)) == 29
        assert needed(items=2) > 22 and 20 < needed() < 21.5

    def test_most_of_the_gain_goes_to_beta(self):
        usual, better = (
            lesson(6).published(name)["information"].standard_errors()
            for name in ("Two days", "20% recall")
        )
        assert usual["beta"] / better["beta"] > usual["alpha"] / better["alpha"] > 1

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
