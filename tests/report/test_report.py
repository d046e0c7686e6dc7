import io
import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import rbitlab as rb
from rbitlab import report
from rbitlab.inference.analysis import Study, analyze
from rbitlab.report import findings
from rbitlab.report.methods import methods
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
    (table,) = findings.verdict(replica).tables.values()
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
    assert (
        analysis.comparison is None
        and findings.verdict(analysis).title == "A fit, without a verdict"
    )
    fits, paragraph = rerun(analysis)["fit"], methods(analysis).lead
    fits = fits if isinstance(fits, dict) else {"BodyLoci": fits}
    assert {c: f.params for c, f in fits.items()} == {
        c: f.params for c, f in analysis.estimates.items()
    }
    assert "compared" not in paragraph and ("mixed model" in paragraph) == keep.startswith(
        "condition"
    )


def test_response_times_do_not_change_the_verdict():
    trials = timed_study()
    timed, plain = analyze(study_of(trials)), analyze(study_of(trials.drop(columns="rt_s")))
    assert findings.verdict(timed).text() == findings.verdict(plain).text()
    assert findings.times(timed).tables and findings.times(plain) is None


def test_times_that_cannot_be_fitted_leave_the_rest_standing():
    trials = timed_study()
    analysis = analyze(study_of(trials.assign(rt_s=trials["rt_s"].where(trials["correct"] == 0))))
    assert "could not be fitted" in findings.times(analysis).lead
    assert "joint" not in methods(analysis).code and "response times" not in methods(analysis).lead


def test_untested_pairs_claim_no_test_and_no_prediction():
    analysis = analyze(Study.simulated("apart", samples.separate_delays))
    section, paragraph = findings.verdict(analysis), methods(analysis).lead
    assert section.title == "Cannot tell" and section.text().count("unknown") == 2
    assert "were not tested" in paragraph and "t-test" not in paragraph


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
    assert np.allclose(np.log10(rows["estimate"].iloc[1:]), part.population.estimates[:, 0])


def test_names_stay_text():
    names = {"BodyLoci": "</script><script>alert(1)</script>", "Marking menu": "=1+1"}
    analysis = analyze(study_of(samples.bodyloci().replace(names))).with_pooled()
    page = BeautifulSoup(report.as_html(analysis), "html.parser")
    assert not page.main.find("script") and not page.select("[src], [href]")
    assert len(page.find_all("script")) == 3 and set(names.values()) <= {
        td.text for td in page.select("td")
    }
    saved = pd.read_csv(io.StringIO(to_csv(report.estimates(analysis))))
    assert set(saved["condition"]) == {names["BodyLoci"], "'=1+1"}


@pytest.mark.parametrize(("alpha", "at_ceiling"), [(1e-6, True), (0.003, False)])
def test_the_methods_name_the_limit_on_p_only_where_it_applies(alpha, at_ceiling):
    schedule, truth = rb.Schedule.blocks(8, 5, [30, 200, 600]), {"alpha": alpha, "beta": 0.4}
    groups = [
        rb.simulate(rb.EF, truth, schedule, 8, condition=c, rng=n) for n, c in enumerate("AB")
    ]
    paragraph = methods(analyze(study_of(pd.concat(groups)), rb.EF)).lead
    assert ("lower limit on the p-value" in paragraph) == at_ceiling
