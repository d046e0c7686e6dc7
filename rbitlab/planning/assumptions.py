"""What a plan assumed, in words."""

from collections.abc import Mapping

from rbitlab.planning.guesses import Spread
from rbitlab.planning.scenario import Scenario
from rbitlab.text import number


def percent(power: float) -> str:
    """No study is certain to succeed."""
    return "over 99%" if power > 0.99 else f"{power:.0%}"


def named_values(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {number(value)}" for name, value in values.items())


def variation(units: str, spread: Spread, correlation: float | None = None) -> str:
    """A clause on how participants, or items, differ."""
    if not any(spread.values()):
        return f"{units} are all alike"
    clause = f"{units} differ, with SDs on the fitting scale of {named_values(spread)}"
    if correlation is not None:
        clause += f" and a correlation of {correlation:g} between techniques"
    return clause


def assumed(
    scenario: Scenario, correlation: float | None = None, item_correlation: float | None = None
) -> str:
    """The sentences that go with a result."""
    guess = scenario.guess
    techniques = " against ".join(map(named_values, scenario.params))
    sentences = [
        f"Assumed: {guess.model.name} with {techniques}; "
        f"{variation('participants', scenario.spread, correlation)}; "
        f"{variation('items', scenario.item_spread, item_correlation)}."
    ]
    if guess.source:
        sentences.append(f"The values come from {guess.source}.")
    usual = [
        name
        for name in ("spread", "item_spread")
        if getattr(guess, name) is None and getattr(scenario, name)
    ]
    if usual:
        sentences.append(f"Without {' or '.join(usual)}, the SDs are those usual in real studies.")
    return " ".join(sentences)
