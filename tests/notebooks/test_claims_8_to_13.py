"""What the prose of lessons 8 to 13 says, against each lesson's own code."""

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

import rbitlab as rb
from rbitlab import plots
from rbitlab.memory.symbols import dt, k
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
        assert lesson(9).weigh(rb.PPE, rb.PA, "Accuracy", False, seed).at(1, 1)["marginal"] < 0

    @pytest.mark.parametrize("seed", SEEDS[:2])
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

    def test_the_true_parts_have_the_lowest_bic(self, lesson):
        ten = lesson(10)
        choices = [(one, other) for one in ten.FORGETTING for other in ten.LEARNING]
        best = min(choices, key=lambda parts: ten.try_a_fit(*parts)["bic"])
        assert best == (self.POWER, "Diminishing gains")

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
        checks = lesson(10).plan_and_check(self.POWER, "Equal gains", seed=seed)["checks"]
        assert np.isinf(checks["Even"].x_error).all(0).any()
        assert_allclose(checks["Optimized"].summary()["coverage"], 0.95, atol=0.04)

    def test_estimates_that_are_stuck_are_not_called_precise(self, lesson):
        result = lesson(10).plan_and_check("Steady", "None", duration=86_400)
        even, optimized = plots.PlansChecked().sentence(result).split("Optimized")
        assert "the estimates mean little" in even and "typically miss by" in optimized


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
