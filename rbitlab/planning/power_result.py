"""What `power` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from string import ascii_uppercase

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.inference.comparison.verdict import ALPHA
from rbitlab.inference.results import critical_value
from rbitlab.memory.checks import require_count
from rbitlab.planning.assumptions import assumed, percent
from rbitlab.planning.design import Design
from rbitlab.planning.plan import Plan
from rbitlab.planning.rate_tests import BATCH, METHODS
from rbitlab.planning.scenario import Scenario
from rbitlab.study.schedule import Schedule
from rbitlab.text import Printable, listed

_NO_LEAD = 0.05  # points of recall


@dataclass(frozen=True, eq=False, repr=False)
class Power(Printable):
    """What `power` returns. Sample sizes count the participants who use each technique.

    A study in which no test is possible has `failed`, and counts as finding nothing. With three or
    more techniques, power is that of finding that some pair differs.
    """

    sizes: Array
    batches: Array  # [batch, measure, size, method]: power, false positives, failures, mean p
    target: float
    given: int | None
    scenario: Scenario
    design: Design
    asked_points: Sequence[float] = ()
    calibration_error: Array | float = 0.0  # [size, method]: any further SE of the power
    whole_studies: int = 0  # on which `compare` itself was run
    rivals: Mapping[str, "Power"] = field(default_factory=dict)

    @property
    def within(self) -> bool:
        return self.design.within

    @property
    def methods(self) -> Sequence[str]:
        """The analyses that were simulated."""
        return METHODS[: self.batches.shape[-1]]

    @property
    def schedule(self) -> Schedule:
        """The first technique's."""
        return self.design.schedules[0]

    @property
    def items(self) -> int:
        """The number that a participant learns with each technique."""
        return self.schedule.items

    @cached_property
    def recall(self) -> list[float]:
        """Each technique's mean recall over people, items and the tests that count."""
        each = range(self.design.techniques)
        return [self.scenario.mean_recall(self.design, technique) for technique in each]

    @cached_property
    def points(self) -> list[float]:
        """Each later technique's lead in recall over the first, were they run alike."""
        return list(self.asked_points) or self.scenario.points(self.design)

    @property
    def has_effect(self) -> bool:
        """Whether the techniques differ in mean recall at all."""
        return max(map(abs, self.points)) >= _NO_LEAD

    @property
    def runs(self) -> int:
        """The number of simulated studies of each size."""
        return len(self.batches) * BATCH

    @cached_property
    def _shares(self) -> dict[str, Array]:
        """Each as [size, method]."""
        power, false_positives, failed, mean_p = self.batches.mean(0)
        # Each batch has its own people, so the batches' scatter holds all Monte Carlo error.
        # There are few of them to measure it by, so it takes Student's t.
        count = len(self.batches)
        scatter = self.batches[:, 0].std(0, ddof=1) / np.sqrt(count)
        binomial = np.sqrt(power * (1 - power) / self.runs) + 1 / self.runs
        z, t = critical_value(0.95), critical_value(0.95, count - 1)
        reach = np.hypot(np.maximum(t * scatter, z * binomial), z * self.calibration_error)
        return {
            "power": power,
            "low": (power - reach).clip(0),
            "high": (power + reach).clip(max=1),
            "false_positives": false_positives,
            "failed": failed,
            "mean_p": mean_p,
        }

    def _interpolated(self, shares: Array, participants: Array) -> Array:
        """[participants, method]. A share's probit is nearly linear in the root of the size."""
        probits = ndtri(shares.clip(1e-9, 1 - 1e-9))
        between = [np.interp(np.sqrt(participants), np.sqrt(self.sizes), own) for own in probits.T]
        return ndtr(between).T.round(6)

    @cached_property
    def needed(self) -> dict[str, int | None]:
        """By method, the fewest participants from which power stays at `target`, or None."""
        every = np.arange(self.sizes[0], self.sizes[-1] + 1)
        reaches = self._interpolated(self._shares["power"], every) >= self.target
        stays = np.logical_and.accumulate(reaches[::-1])[::-1]
        return {
            name: int(every[own][0]) if own.any() else None
            for name, own in zip(self.methods, stays.T, strict=True)
        }

    def takes(self, method: str) -> str:
        """The participants `needed` by this `method`, in words."""
        return f"{self.needed[method]:,}" if self.needed[method] else f"over {self.sizes[-1]:,}"

    @property
    def participants(self) -> int:
        """The number that was given, or else the number that `compare` needs."""
        return self.given or self.needed["compare"] or int(self.sizes[-1])

    @property
    def power(self) -> float:
        """Of `compare`, with `participants`."""
        return float(self.summary()["power"]["compare"])

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The shares of `summary`, for each method and each size that was tried."""
        index = pd.MultiIndex.from_product(
            [self.methods, self.sizes], names=["method", "participants"]
        )
        return pd.DataFrame(
            {name: shares.T.ravel() for name, shares in self._shares.items()}, index
        )

    def summary(self, participants: int | None = None) -> pd.DataFrame:
        """A row for each analysis.

        Parameters
        ----------
        participants : int, optional
            For each technique. By default, this result's `participants`.

        Returns
        -------
        DataFrame
            The participants `needed`, and then at `participants` the `power` with its Monte Carlo
            interval, the shares of `false_positives` and of `failed` studies, and the `mean_p`.

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60])
        >>> result = rb.power(rb.EF, rb.EF.defaults, {"alpha": 0.02}, schedule, runs=1000, rng=1)
        >>> result.summary(20).index.tolist()
        ['compare', 'overall t-test', 'Fisher', 'Stouffer']
        """
        participants = participants or self.participants
        require_count("participants", participants, self.sizes[0], self.sizes[-1])
        at = np.array([participants])
        shares = {name: self._interpolated(own, at)[0] for name, own in self._shares.items()}
        needed = pd.array(list(self.needed.values()), "Int64")
        return pd.DataFrame({"needed": needed, **shares}, pd.Index(self.methods, name="method"))

    @property
    def by_model(self) -> pd.DataFrame:
        """Under the model and each rival: recall, and the power of `compare` at `participants`."""
        rows = {
            name: {
                "recall": np.mean(result.recall),
                "lowest_recall": result.scenario.lowest_recall(result.design),
                "power": result.summary(self.participants)["power"]["compare"],
                "needed": result.needed["compare"],
            }
            for name, result in {self.scenario.model.name: self, **self.rivals}.items()
        }
        table = pd.DataFrame.from_dict(rows, "index").rename_axis("model")
        return table.astype({"needed": "Int64"})

    def plan(self, names: Sequence[str] | None = None, seed: int = 0) -> Plan:
        """The plan for this study, with all that this result assumed.

        Parameters
        ----------
        names : list of str, optional
            The techniques' names. By default, A, B and so on.
        seed : int
            Fixes the orders of trials, and who gets which technique.

        Returns
        -------
        Plan

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60])
        >>> result = rb.power(rb.EF, rb.EF.defaults, {"alpha": 0.02}, schedule, 20, runs=1000)
        >>> result.plan(["Gestures", "Hotkeys"]).participants_in_all
        40
        """
        scenario, design = self.scenario, self.design
        names = list(ascii_uppercase[: design.techniques]) if names is None else names
        require(
            isinstance(names, list | tuple)
            and all(isinstance(name, str) for name in names)
            and len(set(names)) == len(names) == design.techniques,
            f"Give the {design.techniques} techniques different names.",
        )
        rivals = [
            {
                "model": name,
                "params": rival.scenario.params[0],
                "spread": rival.scenario.spread,
                "item_spread": rival.scenario.item_spread,
            }
            for name, rival in self.rivals.items()
        ]
        schedules = dict(zip(names, design.schedules, strict=True))
        return Plan(
            self.schedule,
            scenario.model.name,
            dict(zip(names, scenario.params, strict=True)),
            self.participants,
            scenario.spread,
            bool(design.within),
            design.correlation,
            self.power,
            list(design.chances),
            item_spread=scenario.item_spread,
            item_correlation=design.item_correlation,
            own_schedules={
                name: own for name, own in schedules.items() if own is not self.schedule
            },
            tests=design.tests,
            shuffle=bool(design.shuffle),
            seed=seed,
            target=self.target,
            solved=self.given is None,
            points=list(self.asked_points),
            rivals=rivals,
            source=scenario.guess.source,
        )

    def what_it_takes(self) -> str:
        """The participants that `compare` needs, or why no number will do."""
        wanted = f"{self.target:.0%} power"
        if self.needed["compare"]:
            return f"{wanted} takes {self.takes('compare')}."
        if not self.has_effect:
            return f"No sample size can give {wanted}: the techniques do not differ in mean recall."
        if self.design.needs_models and self._shares["failed"][-1, 0] == 1:
            return (
                f"No sample size can give {wanted}: the schedules' delays are too unlike for "
                "compare to tell. Let them overlap."
            )
        if self.scenario.items.any() and self.design.item_correlation < 1:
            return (
                f"{wanted} takes {self.takes('compare')}. More participants do little once the few "
                "items are the limit, so add items."
            )
        return f"{wanted} takes {self.takes('compare')}."

    def headline(self) -> str:
        every = "both techniques" if self.design.techniques == 2 else "every technique"
        who = f"who each use {every}" if self.within else "for each technique"
        items = "1 item" if self.items == 1 else f"{self.items:,} items"
        row = self.summary().loc["compare"]
        return (
            f"With {self.participants:,} participants {who}, and {items}, compare has "
            f"{percent(row.power)} power (Monte Carlo interval {row.low:.1%} to {row.high:.1%}, "
            f"from {self.runs:,} simulated studies). {self.what_it_takes()}"
        )

    def assumptions(self) -> str:
        """The memory, the effect and the design that this result rests on."""
        design = self.design
        correlation = design.correlation if design.within else None
        tests = "the final test" if design.tests else "all tests"
        recall = listed(f"{each:.0%}" for each in self.recall)
        order = "shuffled for each participant" if design.shuffle else "in one fixed order"
        return (
            f"{assumed(self.scenario, correlation, design.item_correlation)} Recall on {tests} "
            f"averages {recall}. Blocks are {order}."
        )

    def notes(self) -> list[str]:
        notes = [
            f"{name} finds a difference between identical techniques in {share:.0%} of studies, "
            f"not {ALPHA:.0%}, so its power is overstated."
            for name, share in self.summary()["false_positives"].items()
            if share > ALPHA + 0.01 + 2 * np.sqrt(ALPHA / self.runs)
        ]
        if self.whole_studies:
            notes.append(
                "No formula gives the test of compare on this design, so its power is calibrated "
                f"on {self.whole_studies} runs of compare itself."
            )
        if self.rivals:
            each = "; ".join(
                f"{name}, recall {row.recall:.0%} and power {percent(row.power)}"
                for name, row in self.by_model.iloc[1:].iterrows()
            )
            notes.append(f"Under the rival models: {each}.")
        return [*notes, self.assumptions()]
