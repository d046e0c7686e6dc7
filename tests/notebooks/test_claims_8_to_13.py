"""What the prose of lessons 8 to 13 says, against each lesson's own code."""

import re
from fractions import Fraction
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats
from scipy.special import expit

import rbitlab as rb
from rbitlab import plots
from rbitlab.memory.symbols import dt, k
from rbitlab.plots.style import BLUE, DASHES, GREEN, RED
from rbitlab.report import documents

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
SEEDS = (1, 2, 3)
T_TEST = "overall t-test"
each_seed = pytest.mark.parametrize("seed", SEEDS)


@pytest.fixture(scope="module")
def lesson(run_notebook):
    """By number: a lesson's own names, with its `panels` by study and the `text` of its file."""

    @cache
    def run(number):
        (path,) = NOTEBOOKS.glob(f"{number:02}_*.ipynb")
        explorers, _ = run_notebook(path, lab=False)
        names = explorers[0].study.__globals__
        panels = {each.name: each for each in explorers}
        return SimpleNamespace(**names, panels=panels, text=path.read_text("utf-8"))

    return run


class TestRivalModels:
    def test_a_longer_gap_changes_nothing_hurts_or_helps_up_to_a_point(self, lesson):
        final = lesson(8).spacing()["final"]
        for name in ("EF", "Weibull"):
            assert np.ptp(final[name]) < 1e-9
        for name in ("ACT-R", "Practice"):
            assert np.diff(final[name]).max() < 1e-9 and np.ptp(final[name]) > 0.1
        for name in ("P&A", "PPE"):
            assert final[name].max() > max(final[name][0], final[name][-1]) + 0.02

    @pytest.mark.parametrize(("wait", "best"), [(1200, 600), (21_600, 10_800)])
    def test_the_best_gap_grows_with_the_wait(self, lesson, wait, best):
        result = lesson(8).spacing(wait=wait)
        assert result["gaps"][result["final"]["P&A"].argmax()] == approx(best, rel=0.35)

    def test_the_printed_equations_are_those_of_the_models(self, lesson):
        learners = lesson(8).LEARNERS
        times, now = np.array([0.0, 40, 300]), 2000
        ages, delay = now - times, now - times[-1]

        def predicted(model):
            return model.predict(learners[model], [*times, now], outcomes=[1, 0, 1])[-1]

        def recall(strength, p):
            return 1 / (1 + np.exp((p.tau - strength) / p.s))

        p = SimpleNamespace(**learners[rb.Weibull])
        assert predicted(rb.Weibull) == approx(
            np.exp(-p.alpha * (1 - p.beta) ** 2 * delay**p.gamma)
        )
        p = SimpleNamespace(**learners[rb.Practice])
        hazard = p.alpha * 2**-p.a * 2**-p.b * delay**p.gamma
        assert predicted(rb.Practice) == approx(np.exp(-hazard))
        p = SimpleNamespace(**learners[rb.ACTR])
        assert predicted(rb.ACTR) == approx(recall(np.log(np.sum(ages**-p.d)), p))
        p = SimpleNamespace(**learners[rb.PA])
        decays = np.array([p.a])
        for count in (1, 2):
            then = np.sum((times[count] - times[:count]) ** -decays)
            decays = np.append(decays, p.a + p.c * then)
        assert predicted(rb.PA) == approx(recall(np.log(np.sum(ages**-decays)), p))
        p = SimpleNamespace(**learners[rb.PPE])
        decay = p.b + p.m * np.mean(1 / np.log(np.diff(times) + np.e))
        strength = (p.a + 3) ** 0.1 * np.average(ages, weights=ages**-0.6) ** -decay
        assert predicted(rb.PPE) == approx(recall(strength, p))

    def test_the_real_study_is_as_described(self, lesson):
        trials = lesson(8).omni()
        assert (trials["participant"].nunique(), trials["item"].nunique()) == (190, 45)
        assert set(trials.groupby(["participant", "item"]).size()) == {6}
        groups = lesson(8).real_learners()["groups"]
        assert_allclose(groups["delay"], [17 * 60, 86_400, 3 * 86_400, 7 * 86_400], rtol=0.05)
        assert_allclose(groups["observed"].iloc[[0, -1]], [0.6, 0.25], atol=0.02)

    @each_seed
    def test_ef_loses_to_a_constant_and_the_others_are_close(self, lesson, seed):
        loss = pd.Series(lesson(8).real_learners(seed=seed)["log_loss"])
        others = loss.drop(["EF", "Constant"])
        assert loss["EF"] > loss["Constant"] + 0.1
        assert others.max() < loss["Constant"] and np.ptp(others) < 0.02

    def test_only_different_gaps_tell_the_models_apart(self, lesson):
        assert lesson(8).telling_apart()["lead"] < 0.1
        spaced = lesson(8).telling_apart(gap=3600)
        true, imitated = spaced["recall"][:, :, -1]
        assert spaced["lead"] >= 8 and true[1] > true[0] and imitated[1] < imitated[0]

    @each_seed
    def test_two_gaps_recover_the_true_model_far_more_often(self, lesson, seed):
        one, two = (lesson(8).model_recovery(gap, seed=seed)["wins"].trace() for gap in (30, 1800))
        assert two > 1.5 * one

    def test_each_model_looks_as_the_text_says(self, lesson):
        view = plots.Spacing().update(lesson(8).spacing())
        lines = view.plots[-1].marks["multi_line"]
        looks = dict(
            zip(
                lesson(8).names,
                zip(lines["line_color"], lines["line_dash"], strict=True),
                strict=True,
            )
        )
        pairs = {BLUE: ("EF", "Weibull"), RED: ("ACT-R", "Practice"), GREEN: ("P&A", "PPE")}
        for color, (solid, dashed) in pairs.items():
            assert (looks[solid], looks[dashed]) == ((color, "solid"), (color, DASHES["dashed"]))

    def test_under_practice_long_gaps_bring_wrong_answers_which_teach_less(self, lesson):
        short, long = (lesson(8).spacing(gap)["tests"]["Practice"] for gap in (5, 3600))
        assert (long[:3] < short[:3]).all()
        after_right, after_wrong = (
            rb.Practice.predict(lesson(8).LEARNERS[rb.Practice], [0, 60, 600], outcomes=[first, 1])[
                -1
            ]
            for first in (1, 0)
        )
        assert after_right > after_wrong

    @each_seed
    def test_weibull_comes_much_closer_to_the_real_groups(self, lesson, seed):
        groups = lesson(8).real_learners(seed=seed)["groups"]
        misses = groups[["EF", "Weibull"]].sub(groups["observed"], axis=0).abs().max()
        assert misses["Weibull"] < misses["EF"] / 3


class TestResponseTimes:
    def test_the_short_formula_is_ppe(self, lesson):
        params = {"a": 0, "b": 0.07, "m": 0, "s": 0.04, "tau": 0.5}
        expected = rb.PPE.predict(params, [*lesson(9).TIMES, 86_400])[-1]
        assert lesson(9).recall_and_time(0.07, 86_400)[0] == approx(expected)

    def test_the_posterior_is_the_prior_times_scipys_likelihood(self, lesson):
        nine = lesson(9)
        result = nine.one_word(answers=1)
        recall, mean = nine.recall_and_time(nine.DECAYS, 20)
        likelihood = recall * stats.gamma.pdf(result["seconds"][0], 25, scale=mean / 25)
        assert_allclose(result["beliefs"]["From accuracy and speed"], likelihood / likelihood.sum())

    @pytest.mark.parametrize(("decay", "mastered"), [(0.04, True), (0.11, False), (0.12, False)])
    def test_only_speed_tells_a_weak_memory_from_a_strong_one(self, lesson, decay, mastered):
        learners = [lesson(9).one_word(decay=decay, seed=seed) for seed in range(100)]
        perfect = [each for each in learners if each["correct"].all()]
        assert len(perfect) > 85
        prior, alone, _ = plots.PriorToPosterior().table(perfect[0])["probability of mastery"]
        assert abs(alone - prior) < 0.1
        both = np.array([each["beliefs"]["From accuracy and speed"] for each in perfect])
        chances = both[:, learners[0]["mastered"]].sum(1)
        assert np.mean(chances > 0.9 if mastered else chances < 0.05) > 0.9
        assert np.abs(both @ lesson(9).DECAYS - decay).mean() < 0.01
        tomorrow, _ = lesson(9).recall_and_time(decay, 86_400)
        assert tomorrow > 0.9 if mastered else tomorrow < 0.1

    @each_seed
    def test_with_every_parameter_unknown_times_hardly_narrow_recall(self, lesson, seed):
        alone, both = lesson(9).one_schedule(seed=seed).values()
        widths = [(each["recall_high"] - each["recall_low"]).iloc[-2] for each in (alone, both)]
        assert widths[1] > 0.7 * widths[0] and both["recall_observed"].mean() > 0.95
        after_breaks = np.array([5, 9, 13, 17])
        assert (both["rt"][after_breaks].to_numpy() > both["rt"][after_breaks - 1].to_numpy()).all()

    def test_speed_adds_evidence_and_wide_priors_cost_it(self, lesson):
        def factors(seed, width):
            bars = lesson(9).two_models(width, seed)
            return plots.EvidenceByMeasure().table(bars)["ln BF"]

        usual, wide = (np.array([factors(seed, width) for seed in SEEDS]) for width in (1, 4))
        assert (usual[:, 1] > usual[:, 0] + 15).all() and (wide < usual).all()
        assert (wide[:, 1] > 4.6).all() and wide[:, 0].min() < 1.1

    @pytest.mark.parametrize("seed", SEEDS[:2])
    def test_a_fit_for_each_item_pays_for_its_priors_again_and_again(self, lesson, seed):
        both = lesson(9).weigh(rb.PPE, rb.PA, "Both", False, seed)
        cost = both.at(1, 1) - both.at(4, 1)
        assert cost["marginal"] == approx(100, rel=0.25) and abs(cost["held_out"]) < 15
        assert both.at(4, 1)["marginal"] < -np.log(3)
        alone, shared = (
            lesson(9).weigh(rb.PPE, rb.PA, "Accuracy", share, seed) for share in (False, True)
        )
        assert alone.at(1, 1)["marginal"] < 0 < shared.at(1, 1)["marginal"]
        assert both.at(0.5, 1)["marginal"] > np.log(100)

    @pytest.mark.parametrize("seed", SEEDS[:2])
    @pytest.mark.slow
    def test_the_rivals_fuller_form_gains_evidence(self, lesson, seed):
        nine = lesson(9)
        plain, full = (
            nine.weigh(nine.FULLER, rival, "Both", False, seed).at(2, 1)["marginal"]
            for rival in (rb.PA, nine.FULLER)
        )
        assert full < plain

    def test_the_design_is_as_described(self, lesson):
        trials = lesson(9).participant(rb.PPE, seed=1, items=1).dropna(subset="correct")
        assert trials.groupby("item").size().tolist() == [21] * 17
        assert set(trials.query("day < 3").groupby("item").size()) == {19}
        assert lesson(9).FULLER.defaults["h"] == 0.025

    def test_the_rival_predicts_response_times_too(self, lesson):
        assert lesson(9).day_three()["P&A"]["rt"].std() > 0

    def test_the_table_of_bayes_factors(self, lesson):
        rows = re.findall(r"\| (−?[\d.]+) \| ([\d/]+) \|", lesson(9).text)
        assert len(rows) == 4
        for logarithm, factor in rows:
            exact = np.log(float(Fraction(factor)))
            assert float(logarithm.replace("−", "-")) == approx(exact, abs=0.05)

    def test_the_names_of_the_schedules_say_what_they_do(self, lesson):
        for name, (*sessions, day_three) in lesson(9).SCHEDULES.items():
            used = np.array([count for count in sessions if count])
            steps = np.diff(used)
            on_both_days = any(sessions[:5]) and any(sessions[5:])
            as_named = {
                "Level": len(used) == 5 and not steps.any(),
                "Taper": len(used) == 5 and (steps < 0).all(),
                "Ramp": len(used) == 5 and (steps > 0).all(),
                "Massed": len(used) == 1,
                "Short": len(used) in (2, 3) and not on_both_days,
                "Long": on_both_days,
            }
            assert as_named[re.match(r"\w+", name)[0]] and (used.sum(), day_three) == (20, 2)

    @each_seed
    def test_a_weak_memory_answers_more_slowly(self, lesson, seed):
        strong, weak = (lesson(9).one_word(decay=each, seed=seed) for each in (0.04, 0.11))
        assert (weak["seconds"] > strong["seconds"]).all()

    @pytest.mark.parametrize("seed", SEEDS[:2])
    def test_the_plain_rival_forgets_too_much_overnight(self, lesson, seed):
        rival = lesson(9).day_three(lesson(9).FULLER, share=False, seed=seed)["P&A"]
        assert rival["recall"].mean() < rival["recall_observed"].mean()


class TestYourOwnModel:
    POWER = "Slowing (power)"

    def test_the_first_choices_are_ef_and_a_first_test_says_nothing_of_beta(self, lesson):
        result = lesson(10).derive(repetitions=0)
        ef = rb.EF.curve({"alpha": 0.05 / 60, "beta": 0.4}, [0], at=result["delays"])
        assert_allclose(result["recall"], ef, atol=1e-9)
        assert not result["effects"][result["model"]["beta"]].any()

    def test_one_model_reaches_every_panel(self, lesson):
        panels = lesson(10).panels
        panels["derive"].set().wait()
        panels["derive"].set(learning="Diminishing gains", a=2.0).wait()
        model = lesson(10).build("Steady", "Diminishing gains")
        assert panels["try_a_fit"].wait()["fit"].model is model
        assert panels["inform"].wait().model is panels["differentiate"].wait()["model"] is model
        check = panels["plan_and_check"].wait()["checks"]["Even"]
        assert check.model is model and check.truths()["a"][0] == approx(2)

    @pytest.mark.parametrize("seed", range(1, 6))
    def test_the_true_parts_have_the_lowest_bic(self, lesson, seed, monkeypatch):
        ten = lesson(10)
        monkeypatch.setitem(ten.try_a_fit.__globals__, "trials", ten.secret_trials(seed))
        choices = [(one, other) for one in ten.FORGETTING for other in ten.LEARNING]
        best = min(choices, key=lambda parts: ten.try_a_fit(*parts)["bic"])
        assert best == (self.POWER, "Diminishing gains")
        found = ten.try_a_fit(*best)
        assert "The truth was α = 0.3, γ = 0.3 and a = 1.5" in ten.text
        assert dict(found["fit"].params) == approx({"alpha": 0.3, "gamma": 0.3, "a": 1.5}, rel=0.3)
        assert found["fit"].n == 20 * 20 * 6
        # The fifth test has ten times the delay of the first, and yet the higher recall.
        assert found["observed"][4] > found["observed"][0]
        for learning in ten.LEARNING:
            steady = ten.try_a_fit("Steady", learning)
            assert np.abs(steady["predicted"] - steady["observed"]).max() > 0.2

    def test_one_delay_leaves_alpha_and_gamma_unidentified(self, lesson):
        view = plots.ExpectedPeaks(participants=10)
        sentence = view.sentence(lesson(10).inform(self.POWER, first=600, second=600))
        assert "for β" in sentence and "cannot estimate log₁₀ α and γ" in sentence
        mixed = lesson(10).inform(self.POWER, first=60, second=7200)
        assert view.table(mixed)["standard error"] == approx([*mixed.standard_errors(10).values()])

    def test_the_printed_hessian_and_information(self, lesson):
        found = lesson(10).differentiate(self.POWER)
        model, g, second = found["model"], found["gradient"], found["hessian"]
        u = model.recall.args[0]
        at = {param: param.default for param in model.params} | {dt: 300, k: 0}
        miss = sp.hessian(-u, model.params) + u * (g * g.T + second)
        assert_allclose(np.array(miss.subs(at), float), 0, atol=1e-9)
        printed = np.array((u**2 / (sp.exp(u) - 1) * g * g.T).subs(at), float)
        one_test = rb.information(model, model.defaults, rb.Schedule.from_times([0, 300]))
        assert_allclose(one_test.matrix(), printed, atol=1e-9)

    @each_seed
    def test_only_the_optimized_schedule_estimates_slowing(self, lesson, seed):
        result = lesson(10).plan_and_check(self.POWER, "Equal gains", seed=seed)
        checks, plan = result["checks"], result["schedules"]["Optimized"]
        delays = np.diff(plan.time[plan.item == 0])
        assert delays.max() > 10 * delays.min()
        assert np.isinf(checks["Even"].x_error).all(0).any()
        assert_allclose(checks["Optimized"].summary()["coverage"], 0.95, atol=0.04)

    def test_estimates_that_are_stuck_are_not_called_precise(self, lesson):
        result = lesson(10).plan_and_check("Steady", "None", duration=86_400)
        even, optimized = plots.PlansChecked().sentence(result).split("Optimized")
        assert "the estimates mean little" in even and "typically miss by" in optimized

    @each_seed
    def test_at_first_both_schedules_work_with_five_tests_in_the_same_time(self, lesson, seed):
        result = lesson(10).plan_and_check("Steady", "Equal gains", seed=seed)
        for name, plan in result["schedules"].items():
            assert np.sum(plan.item == 0) == 1 + 5 and plan.duration <= 3600
            check = result["checks"][name]
            assert check.runs == 300
            assert_allclose(check.summary()["coverage"], 0.95, atol=0.04)

    def test_the_best_gaps_grow_only_when_there_is_time(self, lesson):
        def delays(duration):
            result = lesson(10).plan_and_check("Steady", "Equal gains", duration)
            plan = result["schedules"]["Optimized"]
            return np.diff(plan.time[plan.item == 0])

        rate = lesson(10).alpha.default / 60  # a second, as in lesson 6
        assert lesson(6).TRUTH["alpha"] / rate == pytest.approx(12)
        assert -np.log(0.2) / rate > 1800
        hour = delays(3600)
        assert min(hour[0], hour[-1]) > hour[1:-1].max()
        assert (np.diff(delays(86_400)) > 0).all()

    def test_the_rough_answer_keeps_the_best_schedule_while_participants_change(self, lesson):
        rough, exact = (
            lesson(10).plan_and_check("Steady", "Equal gains", participants=30, quick=quick)
            for quick in (True, False)
        )
        assert_allclose(rough["schedules"]["Optimized"].time, exact["schedules"]["Optimized"].time)

    def test_each_part_does_what_the_text_says(self, lesson):
        def hazards(forgetting, learning, repetitions, times):
            model = lesson(10).build(forgetting, learning)
            return -np.log(model.curve(model.defaults, [0] * (repetitions + 1), at=times))

        minutes = 60.0 * np.arange(1, 61)
        steady, power, logarithm = (
            np.diff(hazards(part, "None", 0, minutes), prepend=0) for part in lesson(10).FORGETTING
        )
        assert_allclose(steady, 0.05)
        assert (np.diff(power) < 0).all() and logarithm[-1] < 0.01 * logarithm[0]
        equal, diminishing, none = (
            np.diff(np.log([hazards("Steady", part, count, minutes)[0] for count in range(5)]))
            for part in lesson(10).LEARNING
        )
        assert_allclose(equal, np.log(1 - 0.4))
        assert (np.diff(diminishing) > 0).all() and not none.any()


class TestPower:
    def test_small_studies_often_miss_and_identical_techniques_differ_in_5_percent(self, lesson):
        def share(**settings):
            runs = pd.concat(lesson(11).many_studies(seed=seed, **settings) for seed in range(10))
            return ((runs["low"] > 0) | (runs["high"] < 0)).mean()

        assert share() < 0.5 < share(participants=48)
        assert share(gap=0) == approx(0.05, abs=0.03)  # three standard errors of 500 studies
        a, b = lesson(11).techniques(0.2)
        assert b["alpha"] / a["alpha"] == approx(1.6, abs=0.02)

    def test_the_intervals_are_those_of_a_t_test(self, lesson):
        eleven, rng = lesson(11), np.random.default_rng(1)
        a, b = (eleven.scores(params, 12, rng) for params in eleven.techniques(0.2))
        theirs = stats.ttest_ind(a, b, axis=1).confidence_interval()
        assert_allclose(eleven.many_studies()[["low", "high"]].T, theirs)

    @each_seed
    def test_hard_tests_give_most_power_until_people_differ(self, lesson, seed):
        alike, differ = (
            plots.PowerOfTTest().table(lesson(11).held_recall(spread=sd, seed=seed))["power"]
            for sd in (0.0, 0.3)
        )
        assert alike.idxmax() in (0.2, 0.3) and alike.max() > alike[0.6] + 0.1 > alike[0.9] + 0.3
        assert differ.max() < alike.max() - 0.3 and np.ptp(differ.loc[0.2:0.5]) < 0.06

    def test_luck_moves_a_dot_by_a_few_points(self, lesson):
        tables = [plots.PowerOfTTest().table(lesson(11).held_recall(seed=s)) for s in range(8)]
        power = np.array([table["power"] for table in tables])
        assert 0.01 < np.abs(power - power.mean(0)).max() < 0.06

    def test_the_axis_lies_between_the_two_groups(self, lesson):
        for level, plan in lesson(11).HELD.items():
            a, b = (rb.EF.predict(each, plan.time) for each in lesson(11).techniques(0.2))
            assert (a > level).all() and (b < level).all()

    def test_the_sd_of_real_groups(self, lesson):
        """A person's log₁₀ α is log₁₀(−ln recall), less a constant that the group shares."""
        assert "between about 0.3 and 0.7" in lesson(11).text
        trials = lesson(8).omni()
        trials["delay"] = trials.groupby(["participant", "item"])["time_s"].diff() / 86_400
        people = trials.dropna(subset="correct").groupby("participant")[["delay", "correct"]].mean()
        log_alpha = np.log10(-np.log(people["correct"].clip(0.5 / 45, 44.5 / 45)))
        days = pd.cut(people["delay"], [0, 0.5, 1.5, 5, 10])
        spreads = log_alpha.groupby(days, observed=True).std()
        assert [spreads.min(), spreads.max()] == approx([0.3, 0.7], abs=0.05)

    @each_seed
    def test_people_count_for_more_than_items(self, lesson, seed):
        def needed(**settings):
            return lesson(11).sample_size(seed=seed, **settings).needed[T_TEST]

        usual = needed()
        assert needed(items=30) / needed(items=3) == approx(0.8, abs=0.1)
        assert needed(spread=0) < usual / 5 and needed(within=True) <= 30 < usual
        assert needed(gap=0.1) / usual == approx(4, rel=0.15)

    @each_seed
    def test_all_four_analyses_prefer_hard_tests(self, lesson, seed):
        table = plots.PowerByRecall().table(lesson(11).four_analyses(seed=seed))
        power, mean_p = table["power"].unstack(0), table["mean_p"].unstack(0)
        assert (mean_p.loc[0.2] < mean_p.loc[0.9]).all() and (power.loc[0.3] > 0.99).sum() >= 3
        assert_allclose(power["compare"], power[T_TEST], atol=0.03)

    @each_seed
    def test_combining_blocks_gives_false_positives(self, lesson, seed):
        def shares(**settings):
            return lesson(11).false_alarms(seed=seed, **settings)[0.5].summary()["power"]

        for settings in ({}, {"participants": 60}, {"items": 25}):
            found = shares(**settings)
            assert found[["Fisher", "Stouffer"]].min() > 0.12
            assert_allclose(found[["compare", T_TEST]], 0.05, atol=0.02)
        assert_allclose(shares(tests=1), 0.05, atol=0.02)

    def test_the_designs_are_as_described(self, lesson):
        eleven = lesson(11)
        for level, plan in eleven.HELD.items():
            assert_allclose(rb.EF.predict(eleven.MEMORY, plan.time), [level] * 9)
        within = eleven.sample_size(within=True)
        assert "of 0.5" in eleven.text and within.design.correlation == 0.5

    @each_seed
    def test_more_participants_give_shorter_intervals(self, lesson, seed):
        few, many = (lesson(11).many_studies(participants=n, seed=seed) for n in (12, 48))
        ratio = (many["high"] - many["low"]).mean() / (few["high"] - few["low"]).mean()
        assert ratio == approx(0.5, abs=0.06)


class TestPublishedStudies:
    @staticmethod
    def fitted(lesson, **changes):
        twelve = lesson(12)
        return twelve.from_a_paper(**twelve.paper.arguments() | changes)

    @each_seed
    def test_rates_lose_little_unless_people_differ(self, lesson, seed):
        alike = self.fitted(lesson, seed=seed)
        assert_allclose(alike.summary(scale="display")["estimate"], [-2.5, 0.77], atol=0.03)
        design = {name: lesson(12).paper.arguments()[name] for name in lesson(12).design}
        truth = {"alpha": 10**-2.5, "beta": 0.77}
        trials = rb.simulate(rb.EF, truth, lesson(12).papers_schedule(**design), 24, rng=seed)
        from_trials = rb.fit(rb.EF, trials, pooled=True)
        assert from_trials.n == 1800
        assert np.sqrt(alike.x_covariance[0, 0] / from_trials.x_covariance[0, 0]) < 1.3
        differ = self.fitted(lesson, people_differ=True, seed=seed)
        assert (np.diag(differ.x_covariance) > 1.5 * np.diag(alike.x_covariance)).all()

    @each_seed
    def test_the_other_examples(self, lesson, seed):
        impossible = self.fitted(lesson, rates="45 70 85 80 92", seed=seed)
        assert "poor fit" in {problem.kind for problem in impossible.problems}
        task = {"rates": "40 66 93 22 98", "participants": 12, "people_differ": True}
        assert self.fitted(lesson, seed=seed, **task).x[0] == approx(-2.2, abs=0.1)

    def test_perfect_rates_give_one_limit(self, lesson):
        result = self.fitted(lesson, rates="100 100 100 100 100")
        sentence = plots.PosteriorFromRates().update(result).sentence(result)
        assert sentence.startswith("log₁₀ α is at most") and "β cannot be estimated" in sentence

    def test_no_preset_stands_in_for_the_tick_box(self, lesson):
        assert not any("people_differ" in each for each in lesson(12).paper.presets.values())

    def test_more_studies_narrow_the_diamond_but_not_the_grey_bar(self, lesson):
        def widths(studies):
            tables = [lesson(12).literature(studies, seed=seed).summary() for seed in SEEDS]
            return pd.concat([table["high"] - table["low"] for table in tables], axis=1)

        few, ten, many = map(widths, (3, 10, 14))
        assert few.loc["Pooled"].mean() > 2 * many.loc["Pooled"].mean()
        assert ten.loc["Pooled"].mean() == approx(0.3, rel=0.35)
        assert (many.loc["A new study"] > 0.5).all()

    def test_the_example_is_what_its_parameters_give(self, lesson):
        arguments = lesson(12).paper.arguments()
        plan = lesson(12).papers_schedule(**{name: arguments[name] for name in lesson(12).design})
        truth = {"alpha": 10**-2.5, "beta": 0.77}
        trials = rb.simulate(rb.EF, truth, plan, 500, rng=1).dropna(subset="correct")
        by_test = trials.groupby("block")
        printed = lesson(12).numbers(arguments["rates"], "Recall")
        assert_allclose(100 * by_test["correct"].mean(), printed, atol=5)  # 2 SE of 360 answers
        assert (np.diff(by_test["time_s"].min()) > 12 * 3600).tolist() == [
            False,
            False,
            True,
            False,
        ]

    @each_seed
    def test_the_printed_weights_give_the_mean_and_larger_studies_hardly_help(self, lesson, seed):
        result = lesson(12).literature(10, seed=seed)
        estimates, errors = result.studies[["estimate", "se"]].to_numpy().T
        weights = 1 / (errors**2 + result.tau**2)
        assert result.estimate == approx(np.average(estimates, weights=weights))
        with_endless_studies = result.tau / np.sqrt(10)
        assert with_endless_studies > 0.85 / np.sqrt(weights.sum())

    def test_the_estimated_sd_can_be_far_from_the_true_one(self, lesson):
        found = [lesson(12).literature(3, seed=seed).tau / np.log(10) for seed in range(1, 7)]
        assert max(abs(np.array(found) / 0.2 - 1)) > 0.5

    @each_seed
    def test_a_large_paper_is_accepted_and_gives_a_narrower_interval(self, lesson, seed):
        design = {name: lesson(12).paper.arguments()[name] for name in lesson(12).design}
        truth = {"alpha": 10**-2.5, "beta": 0.77}
        trials = rb.simulate(rb.EF, truth, lesson(12).papers_schedule(**design), 400, rng=seed)
        rates = trials.dropna(subset="correct").groupby("block")["correct"].mean()
        printed = " ".join(f"{100 * rate:.1f}" for rate in rates)
        usual = self.fitted(lesson, seed=seed)
        large = self.fitted(lesson, rates=printed, participants=400, seed=seed)
        assert large.x_covariance[0, 0] < usual.x_covariance[0, 0] / 2

    def test_the_diamond_can_be_wider_than_every_line(self, lesson):
        def wider(seed):
            summary = lesson(12).literature(seed=seed).summary()
            widths = summary["high"] - summary["low"]
            return widths["Pooled"] > widths.iloc[:5].max()

        assert any(wider(seed) for seed in SEEDS)

    def test_the_numbers_of_a_meta_analysis_include_i_squared(self, lesson):
        assert "I²" in plots.Forest().table(lesson(12).your_studies()).to_string()


class TestARealStudy:
    PAIR = ("restudy", "quiz")

    def test_the_study_is_as_described(self, lesson):
        log = lesson(13).log()
        people = log.groupby("retention")["participant"].nunique()
        assert people.to_dict() == {"delay": 44, "immediate": 39}
        assert set(log.groupby(["participant", "condition"])["item"].nunique()) == {20}
        trials = log.groupby(["condition", "participant", "item"]).size().groupby("condition")
        assert trials.unique().map(list).to_dict() == {"control": [2], "quiz": [4], "restudy": [4]}
        whip = log.query("participant == 's01' and item == 'whip'")
        assert whip["time_s"].round().tolist() == [0, 93, 127, 2293]
        assert whip["correct"].dropna().tolist() == [1, 1, 1]
        log = log.assign(delay=log.groupby(["participant", "item"])["time_s"].diff())
        late = log.query("retention == 'delay' and condition == 'quiz'")
        assert late.query("phase == 'final test'")["delay"].median() / 60 == approx(27, abs=0.5)
        assert late["delay"].median() < 120
        assert lesson(13).read_the_log()["facts"]["Design"].startswith("Within participants")

    @pytest.mark.parametrize(
        ("group", "rates", "gap"),
        [
            ("immediate", [84.5, 64.1], [20.4, 15.4, 25.4]),
            ("delay", [43.0, 45.3], [-2.4, -7.1, 2.3]),
            ("both", [62.5, 54.2], [8.3, 4.1, 12.5]),
        ],
    )
    def test_the_rates_and_gaps(self, lesson, group, rates, gap):
        result = lesson(13).who_wins(group)
        assert_allclose(100 * plots.RatesAndGap().table(result)["recall"], rates, atol=0.06)
        as_run = plots.BothAnswers().table(result).loc["As run"]
        assert_allclose(as_run[["advantage", "low", "high"]].astype(float), gap, atol=0.06)
        if group == "delay":
            assert as_run["p_value"] == approx(0.31, abs=0.005)
        else:
            assert as_run["p_value"] < 0.001

    def test_the_interaction(self, lesson):
        row = lesson(13).full_analysis().comparison.interaction.iloc[0]
        found = sorted(100 * row[["advantage", "low", "high"]].astype(float).abs())
        assert found == approx([16, 23, 30], abs=0.5) and row["p_value"] < 0.001

    def test_only_pairs_with_the_control_get_two_different_answers(self, lesson):
        for pair in lesson(13).PAIRS.values():
            verdicts = plots.BothAnswers().table(lesson(13).two_answers(pair))["verdict"].tolist()
            assert verdicts == (
                ["no evidence"] * 2 if pair == self.PAIR else ["differ", "cannot tell"]
            )

    def test_the_constant_beats_a_coin_because_people_and_items_differ(self, lesson):
        check = lesson(13).model_check()
        fit = check.baseline.fit
        answers = fit.setting.table.correct
        assert len(answers) == 44 * 40 and all(factor.size for factor in fit.mixed.factors)
        one_rate = -np.mean(np.log(np.where(answers, answers.mean(), 1 - answers.mean())))
        assert one_rate == approx(0.69, abs=0.005)
        assert check.summary()["log_loss"]["Constant"] < one_rate - 0.05
        # The product of the predictions one by one is the person's marginal likelihood.
        nodes, weights = np.polynomial.hermite_e.hermegauss(40)
        person, item = (factor.level for factor in fit.mixed.factors)
        known = fit.mixed.x[0] + fit.mixed.solution.factors[1].effects[item, 0]
        recall = expit(known + np.sqrt(fit.mixed.covariances[0][0, 0]) * nodes[:, None])
        logs = np.log(np.where(answers, recall, 1 - recall))
        by_person = np.exp([np.bincount(person, each) for each in logs])
        marginal = np.log(weights @ by_person / weights.sum())
        assert np.corrcoef(marginal, check.baseline.held_out)[0, 1] > 0.95

    def test_practice_wins_and_ef_is_worse_than_a_constant(self, lesson):
        rivals = lesson(13).model_check().summary()
        assert set(rivals["standing"].drop(["Practice", "Constant"])) == {"ruled out"}
        assert rivals["log_loss"]["EF"] > rivals["log_loss"]["Constant"]

        def crossing(model):
            bins = lesson(13).model_check(model).calibration
            return bins["predicted"].between(bins["low"], bins["high"]).mean()

        assert crossing(rb.Practice) > 0.8 > crossing(rb.EF)
        quiz = lesson(13).log().query("condition == 'quiz' and retention == 'delay'")
        answers = quiz.dropna(subset="correct").groupby(["participant", "item"])["correct"]
        assert answers.last()[answers.sum() == answers.last()].mean() < 0.03

    def test_the_lesson_explains_the_words_of_the_report(self, lesson):
        report = " ".join(documents.as_text(lesson(13).full_analysis()).lower().split())
        words = (
            "study as understood, as run, schedule allowed for, verdict, no evidence, recall rate, "
            "predicted on one schedule, second factor, interaction, level, feedback, model check, "
            "held-out, log-loss, behind the leader, standing, ruled out, baseline, constant, "
            "median participant, not identified"
        )
        for word in words.split(", "):
            assert word in report and word in lesson(13).text.lower(), word

    def test_there_were_ten_rounds_and_only_one_group_was_tested_after_each(self, lesson):
        assert "ten rounds of six" in lesson(13).text
        log = lesson(13).log().sort_values("time_s")
        assert log["item"].nunique() > 60
        for (group, _), own in log.groupby(["retention", "participant"]):
            final = own["phase"] == "final test"
            stretches = own.groupby((final != final.shift()).cumsum())["item"]
            items = [set(stretch) for _, stretch in stretches]
            learned, tested = items[::2], items[1::2]
            assert learned == tested
            assert [len(each) for each in tested] == ([6] * 10 if group == "immediate" else [60])
            # In both groups, six pairs had all their practice before the next six were shown.
            practice = own[~final]
            rounds = pd.factorize(practice["item"])[0] // 6
            assert (np.diff(rounds) >= 0).all() and rounds.max() == 9

    def test_the_opening_plot_shows_each_conditions_trials(self, lesson):
        typical = lesson(13).typical_pairs("delay").groupby("condition")
        assert typical["tested"].agg(list).to_dict() == {
            "control": [False, True],
            "quiz": [False, True, True, True],
            "restudy": [False, False, False, True],
        }
        restudy, quiz = (typical.get_group(name)["time"].to_numpy() for name in self.PAIR)
        assert_allclose(restudy, quiz, rtol=0.05)
        assert (quiz[-1] - quiz[-2]) / 60 == approx(27, abs=0.5)

    @pytest.mark.parametrize("group", ["immediate", "delay"])
    def test_the_opening_plot_and_the_log_as_read_agree(self, lesson, group):
        read = lesson(13).read_the_log(group)
        opening = plots.TypicalItems().sentence(lesson(13).typical_pairs(group))
        medians = dict(re.findall(r"'(\w+)': median ([^,]+),", read["facts"]["Delays"]))
        agree = [name for name, median in medians.items() if f"{median} for {name}" in opening]
        assert agree == ["control", "restudy"]
        trials = read["study"].reading.trials.sort_values("time_s")
        since_any_trial = trials.groupby(["participant", "item"])["time_s"].diff()
        delays = read["study"].table.history.feature("dt")
        assert_allclose(np.sort(delays), np.sort(since_any_trial[trials["correct"].notna()]))

    @pytest.mark.parametrize("group", ["immediate", "delay"])
    def test_the_timeline_has_two_pairs_of_each_condition(self, lesson, group):
        marks = plots.LogAsRead().update(lesson(13).read_the_log(group)).timeline.marks["scatter"]
        assert pd.Series(marks["y"]).value_counts().sort_values().tolist() == [2, 2, 4, 4, 4, 4]

    def test_a_condition_keeps_its_colour_in_every_step(self, lesson):
        def legend(view, result):
            return {
                label: swatch.color
                for plot in view.update(result).plots
                for label, swatch in plot._swatches.items()
            }

        thirteen = lesson(13)
        first, second = (
            legend(plots.LogAsRead(), thirteen.read_the_log(group))
            for group in ("immediate", "delay")
        )
        last = legend(plots.ModelUnderReview(), thirteen.model_check())
        bars = plots.RatesAndGap().update(thirteen.who_wins()).rates.marks["quad"]["fill_color"]
        assert first == second and len(set(bars)) == 2
        assert [first[name] for name in self.PAIR] == bars == [last[name] for name in self.PAIR]

    @pytest.mark.parametrize("group", ["immediate", "delay"])
    def test_the_interval_is_close_to_a_paired_t_tests(self, lesson, group):
        final = lesson(13).log().query("phase == 'final test' and retention == @group")
        rates = 100 * final.pivot_table("correct", "participant", "condition")
        theirs = stats.ttest_rel(rates["restudy"], rates["quiz"]).confidence_interval()
        ours = plots.BothAnswers().table(lesson(13).who_wins(group)).loc["As run", ["low", "high"]]
        assert_allclose(ours.astype(float), theirs, atol=0.5)

    def test_the_paragraph_rounds_the_rates_rightly(self, lesson):
        for group in ("immediate", "delay"):
            restudy, quiz = plots.RatesAndGap().table(lesson(13).who_wins(group))["recall"]
            assert f"{restudy:.0%} after restudy" in lesson(13).text
            assert f"and {quiz:.0%} after the quiz" in lesson(13).text

    def test_only_practice_looks_at_answers_and_the_standing_follows_the_se(self, lesson):
        models = lesson(13).MODELS
        assert [name for name in models if models[name].uses_outcomes] == ["Practice"]
        rivals = lesson(13).model_check().summary().drop("Constant")
        assert (rivals["standing"] == "ruled out").equals(rivals["behind"] > 2 * rivals["se"])

    def test_the_rubric_has_12_marks(self, lesson):
        rows = [line for line in lesson(13).PROJECT.splitlines() if line.startswith("| ")]
        assert "a total of 12" in lesson(13).PROJECT and 2 * len(rows[1:]) == 12
