"""rb.posterior beside JAGS, on the accuracy and times of one participant of the Collins design.

Run: python benchmarks/posterior.py [ITEMS [KEPT]]

JAGS runs at the paper's settings on ITEMS of the 51 items (6 by default); its time is scaled up.
KEPT lengthens its chains from 7,000 draws, for a closer check of the means.
Its models are written out by hand here, so they also check rbitlab's likelihoods and priors.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats

import rbitlab as rb
from rbitlab.study.collins import simulate_collins

SHARED = """
  for (i in 2:n) {
    correct[i] ~ dbern(ilogit((M[i] - tau) / s))
    rt[i] ~ dgamma(K, K / mu[i])
  }
  K ~ dlnorm(log(10), 1 / 0.49)
"""
JAGS_MODELS = {
    "PPE": """
  for (i in 2:n) {
    M[i] <- (a + i - 1)^0.1 * elapsed[i]^(-(b + m * stability[i]))
    mu[i] <- F * exp(-f * M[i])
  }
  a ~ dunif(0, 1); b ~ dunif(0, 0.2); m ~ dunif(0, 0.2); s ~ dunif(0.02, 0.2); tau ~ dunif(0.4, 1.2)
  F ~ dlnorm(log(6), 1 / 0.49); f ~ dunif(0, 3)
""",
    "P&A": """
  d[1] <- a
  for (i in 2:n) {
    for (j in 1:(i - 1)) { trace[i, j] <- (t[i] - t[j])^(-d[j]) }
    total[i] <- sum(trace[i, 1:(i - 1)])
    d[i] <- a + c * total[i]
    M[i] <- log(total[i])
    mu[i] <- F / total[i]
  }
  a ~ dunif(0, 0.6); c ~ dunif(0, 0.6); s ~ dunif(0.05, 1); tau ~ dnorm(-0.7, 1)
  F ~ dlnorm(log(1.5), 1 / 0.49)
""",
}


def jags_data(item):
    t = item["time_s"].to_numpy()
    ages = [t[i] - t[:i] for i in range(1, len(t))]
    lags = 1 / np.log(np.diff(t) + np.e)
    data = {
        "n": [len(t)],
        "t": t,
        "correct": item["correct"],
        "rt": item["rt_s"],
        "elapsed": [1, *((age**0.4).sum() / (age**-0.6).sum() for age in ages)],
        "stability": [0, 0, *(lags[:i].mean() for i in range(1, len(lags)))],
    }
    return "".join(
        f"{name} <- c({','.join(map(str, x)).replace('nan', 'NA')})\n" for name, x in data.items()
    )


def jags(model, item, kept=7000, burn_in=2000, chains=3):
    """Draws as [parameter, chain, draw], and the CPU seconds that JAGS took."""
    script = ["model in model.bug", "data in data.R", f"compile, nchains({chains})"]
    script += [f"parameters in start{chain}.R, chain({chain + 1})" for chain in range(chains)]
    script += ["initialize", f"adapt {burn_in}", *(f"monitor {name}" for name in model.names)]
    script += [f"update {kept}", "coda *", "exit\n"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model.bug").write_text(f"model {{{JAGS_MODELS[model.name]}{SHARED}}}")
        (folder / "data.R").write_text(jags_data(item))
        (folder / "run.cmd").write_text("\n".join(script))
        for chain in range(chains):
            seed = f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {chain + 1}\n'
            (folder / f"start{chain}.R").write_text(seed)
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        subprocess.run(["jags", "run.cmd"], cwd=folder, check=True, capture_output=True)
        seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        order = (folder / "CODAindex.txt").read_text().split()[::3]
        draws = np.array(
            [np.loadtxt(folder / f"CODAchain{c + 1}.txt", usecols=1) for c in range(chains)]
        )
    draws = draws.reshape(chains, len(order), kept).swapaxes(0, 1)
    return draws[[order.index(name) for name in model.names]], seconds


def gaps(posterior, unit, draws):
    """How far each posterior mean lies from JAGS's, in its posterior SDs."""
    means = np.array([own[unit].mean() for own in posterior.draws.values()])
    return np.abs(means - draws.mean((1, 2))) / draws.std((1, 2))


def race(model, items=6, kept=7000):
    trials = simulate_collins(model, model.defaults, rng=1).query("day < 3")
    rb.posterior(model, trials.query("item == 'item01'"))  # compiles the model
    start = time.process_time()
    ours = rb.posterior(model, trials, rng=1, share=False)
    seconds = time.process_time() - start
    names = ours.evidence.index.get_level_values("item")
    chosen = np.linspace(0, len(names) - 1, items).astype(int)
    runs = [jags(model, trials[trials["item"] == names[unit]], kept) for unit in chosen]
    theirs = np.mean([run[1] for run in runs]) * len(names)
    # A chain is as good as its worst parameter.
    effective = [array_stats.ess(draws, chain_axis=1, draw_axis=2).min() for draws, _ in runs]
    gap = max(gaps(ours, unit, draws).max() for unit, (draws, _) in zip(chosen, runs, strict=True))
    own = ours.evidence["effective"]
    print(f"{model.name}: {seconds:.2f} s against JAGS's {theirs:.0f} s, {theirs / seconds:.0f}x")
    print(f"  effective draws an item: median {own.median():.0f}, least {own.min():.0f}")
    print(
        f"  JAGS's: median {np.median(effective):.0f}, least {min(effective):.0f}, "
        f"most {max(effective):.0f}"
    )
    print(f"  posterior means differ by at most {gap:.3f} SD")


if __name__ == "__main__":
    for model in (rb.PPE, rb.PA):
        race(model.with_rt(failures=True), *map(int, sys.argv[1:]))
