import io
import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import rbitlab as rb
from rbitlab import plots, report
from rbitlab.inference.analysis import Study, analyze
from rbitlab.report import findings
from rbitlab.report.methods import equation, methods
from rbitlab.report.verdict import second_factor, verdict
from rbitlab.study import samples
from rbitlab.study.writing import to_csv


def study_of(trials, **options):
    return Study.read([("log.csv", to_csv(trials).encode())], **options)


def timed_study():
    schedule, model = rb.Schedule.blocks(8, 5, [0, 60, 600, 30]), rb.PPE.with_rt()
    parts = [
        rb.simulate(model, model.defaults, schedule, 4, condition=c, rng=n)
        for n, c in enumerate("AB")
    ]
    return pd.concat(parts)


def rerun(analysis):
    names = {}
    exec(methods(analysis).code, names)
    return names


@pytest.fixture(scope="module")
def replica():
    return analyze(Study.simulated("BodyLoci replica", samples.bodyloci))


def test_the_replica_is_labelled_and_its_truth_recovered(replica):
    text = " ".join(report.as_text(replica).split())
    assert text.startswith("Simulated data") and "4,800 simulated scored trials" in text
    assert f"{(replica.table.correct == 0).sum():,} failed tests did not count as exposures" in text
    for part in replica.estimates.values():
        rows = part.summary(level=0.999)
        assert (rows["low"] < [10**-2.5, 0.77]).all() and (rows["high"] > [10**-2.5, 0.77]).all()
    assert rerun(replica)["result"].summary().equals(replica.comparison.summary())


def test_the_rates_shown_are_the_participants_means(replica):
    means = (
        samples.bodyloci()
        .groupby(["condition", "participant"])["correct"]
        .mean()
        .groupby("condition")
        .mean()
    )
    table = verdict(replica).tables["Recall, with 95% intervals"]
    assert [cell.split()[0] for cell in table["recall rate"]] == [f"{mean:.1%}" for mean in means]


@pytest.mark.parametrize("model", [None, rb.ACTR])
def test_the_lines_repeat_a_comparison_with_its_options(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trials = timed_study()
    log = trials.assign(time_s=(1000 * trials["time_s"]).round()).rename(
        columns={"time_s": "t", "item": "it's"}
    )
    log.to_csv("a 'log'.csv", index=False)
    options = {
        "columns": {"time": "t", "item": "it's"},
        "time_unit": "ms",
        "refresh_on_failure": False,
    }
    analysis = analyze(Study.read(["a 'log'.csv"], **options), model).with_pooled()
    again = rerun(analysis)
    assert again["result"].model is analysis.model
    assert again["result"].p_value == analysis.comparison.p_value
    assert again["result"].parameters.equals(analysis.comparison.parameters)
    assert again["joint"].loglik == analysis.joint.loglik
    assert {c: fit.params for c, fit in again["pooled"].items()} == {
        c: fit.params for c, fit in analysis.pooled.items()
    }
    assert ("our own choice" in methods(analysis).lead) == bool(model)


@pytest.mark.parametrize("keep", ["condition == 'BodyLoci'", "participant == 'p01'"])
def test_one_condition_or_participant_gets_a_fit_and_no_verdict(keep, tmp_path):
    samples.bodyloci().query(keep).to_csv(tmp_path / "log.csv", index=False)
    analysis = analyze(Study.read([tmp_path / "log.csv"]))
    assert analysis.comparison is None and verdict(analysis).title == "A fit, without a verdict"
    fits, paragraph = rerun(analysis)["fits"], methods(analysis).lead
    assert {c: f.params for c, f in fits.items()} == {
        c: f.params for c, f in analysis.estimates.items()
    }
    assert "compared" not in paragraph and "between items" in paragraph
    assert ("between participants" in paragraph) == keep.startswith("condition")


def test_response_times_do_not_change_the_verdict():
    trials = timed_study()
    timed, plain = analyze(study_of(trials)), analyze(study_of(trials.drop(columns="rt_s")))
    assert verdict(timed).text() == verdict(plain).text()
    assert findings.times(timed).tables and findings.times(plain) is None


def test_times_that_cannot_be_fitted_leave_the_rest_standing():
    trials = timed_study()
    analysis = analyze(study_of(trials.assign(rt_s=trials["rt_s"].where(trials["correct"] == 0))))
    assert "could not be fitted" in findings.times(analysis).lead
    assert "joint" not in methods(analysis).code and "response times" not in methods(analysis).lead


def test_untested_pairs_claim_no_test_and_no_prediction():
    analysis = analyze(Study.simulated("apart", samples.separate_delays))
    section, paragraph = verdict(analysis), methods(analysis).lead
    assert "cannot tell" in section.lead and "not tested" in section.text()
    assert "predicted" not in section.text()
    assert "delays did not overlap" in paragraph and "Gaussian process" not in paragraph


def test_a_parameter_that_the_schedule_cannot_identify_shows_no_number():
    once = rb.Schedule.blocks(30, 5, [100])
    truth = {"alpha": 0.003, "beta": 0.5}
    trials = pd.concat([rb.simulate(rb.EF, truth, once, 5, condition=c, rng=1) for c in "AB"])
    analysis = analyze(study_of(trials), rb.EF)
    assert "beta" not in set(report.estimates(analysis)["parameter"])
    for table in findings.parameters(analysis).tables.values():
        assert not re.search(
            r"\d", table[table["parameter"].str.startswith("β")].to_csv(index=False)
        )


def test_the_estimates_hold_every_participant(replica):
    rows = report.estimates(replica).query("condition == 'BodyLoci' and parameter == 'alpha'")
    part = replica.estimates["BodyLoci"]
    assert rows["estimate"].iloc[0] == part.params["alpha"] and rows["participant"].nunique() == 24
    for population in (part.population, part.item_population):
        own = rows.dropna(subset=population.unit)
        assert own[population.unit].tolist() == list(population.labels)
        assert np.allclose(np.log10(own["estimate"]), population.estimates[:, 0])


def test_names_stay_text():
    names = {"BodyLoci": "</script><script>alert(1)</script>", "Marking menu": "=1+1"}
    analysis = analyze(study_of(samples.bodyloci().replace(names))).with_pooled()
    page = BeautifulSoup(report.as_html(analysis), "html.parser")
    assert not page.main.find("script") and not page.select("[src], [href]")
    assert len(page.find_all("script")) == 2 and set(names.values()) <= {
        td.text for td in page.select("td")
    }
    saved = pd.read_csv(io.StringIO(to_csv(report.estimates(analysis))))
    assert set(saved["condition"]) == {names["BodyLoci"], "'=1+1"}


def two_groups(schedule, **keywords):
    truth = {"alpha": 0.01, "beta": 0.4}
    return pd.concat(
        rb.simulate(rb.EF, truth, schedule, 12, {"alpha": 0.3}, name, rng=n, **keywords)
        for n, name in enumerate("AB")
    )


def test_the_methods_state_every_assumption_and_the_lines_repeat_it(tmp_path):
    trials = two_groups(rb.Schedule.blocks(20, 5, [30, 200, 600]), chance=0.25)
    person = trials["participant"].str[-2:].astype(int)
    trials.assign(age=20 + person, hand=person % 2).to_csv(tmp_path / "log.csv", index=False)
    choices = {"tests": "last", "covariates": ["age"], "by": "hand", "chance": 0.25}
    analysis = analyze(Study.read([tmp_path / "log.csv"]), rb.EF, **choices)
    section = methods(analysis)
    for words in [
        "each item's last test",
        "adjusting for age and hand",
        "right guess was 0.25",
        "assumed that failed tests refreshed memory",
        "p = exp(",
        "Gori et al., 2024",
    ]:
        assert words in section.lead
    assert "doi:10.1145/3613904.3642637" in section.remark
    assert rerun(analysis)["result"].interaction.equals(analysis.comparison.interaction)
    assert "depends on hand" in second_factor(analysis).lead


def test_the_methods_name_inferred_feedback_and_supplied_pauses():
    schedule = rb.Schedule.blocks(20, 5, [30, 200, 200, 200], refresh_on_failure=False)
    trials = two_groups(schedule).drop(columns="exposure")
    assert "taken not to refresh memory" in methods(analyze(study_of(trials), rb.EF)).lead
    clockless = trials.drop(columns="time_s").assign(duration=5)
    study = study_of(clockless, intertrial=0, block_pause=123)
    paragraph = methods(analyze(study, rb.EF)).lead
    assert study.reading.assumptions and all(
        each in paragraph for each in study.reading.assumptions
    )


def test_the_methods_name_a_fit_that_did_not_converge(monkeypatch):
    study = study_of(two_groups(rb.Schedule.blocks(20, 5, [30, 200, 600])))
    assert "EF did not converge" not in methods(analyze(study, rb.EF)).lead
    monkeypatch.setattr("rbitlab.inference.mixed.nonlinear._ITERATIONS", 1)
    assert re.search("The fit of EF.* did not converge", methods(analyze(study, rb.EF)).lead)


def test_the_equation_is_the_models():
    assert equation(rb.Weibull).startswith("p = exp(-dt^γ·α·(1 - β)^k), where dt is")


def test_the_learning_curve_shows_every_test_however_the_blocks_were_cut():
    trials = two_groups(rb.Schedule.evenly_spaced(15, 100, items=5))
    analysis = analyze(study_of(trials.assign(block=trials["block"] // 8)), rb.EF)
    dots = plots.Recall().update(analysis).rates.marks["scatter"]
    means = trials.dropna().groupby(["condition", "block"])["correct"].mean()
    assert np.allclose(dots["y"], means)


def test_several_pairs_say_what_is_corrected_and_give_each_obstacle_once():
    schedule = rb.Schedule.blocks(6, 5, [60, 120])
    groups = [
        rb.simulate(rb.EF, rb.EF.defaults, schedule, people, condition=name, rng=n)
        for n, (name, people) in enumerate({"A": 4, "B": 4, "C": 4, "D": 1}.items())
    ]
    analysis = analyze(study_of(pd.concat(groups)))
    assert "corrected for the number of pairs and the intervals are not" in verdict(analysis).remark
    paragraph = methods(analysis).lead
    assert "We did not test A against D, B against D and C against D. There are" in paragraph
    assert paragraph.count("too few participants") == 1


def test_no_number_is_given_for_what_the_joint_fit_leaves_open(shared):
    section = findings.times(analyze(Study.read([shared / "data/slimstampen.csv"])))
    assert section.cautions[0].startswith("a is not identified")
    estimates = section.tables["Estimates, with 95% intervals"]["estimate"]
    assert list(estimates == "not identified") == [True] + [False] * 7
