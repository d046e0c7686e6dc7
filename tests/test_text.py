import pytest

from rbitlab.text import p_value, with_minus_signs


@pytest.mark.parametrize(
    ("p", "text"),
    [
        (0.0004, "p < 0.001"),
        (0.0123, "p = 0.012"),
        (0.0498, "p < 0.05"),
        (0.05, "p = 0.050"),
        (0.456, "p = 0.46"),
        (0.998, "p > 0.99"),
    ],
)
def test_rounding_never_carries_a_p_value_to_a_limit(p, text):
    assert p_value(p) == text


def test_only_the_signs_of_numbers_become_minus_signs():
    text = "-2 (-3 to\xa0-1e-05), ACT-R, group-1, 2-3"
    assert with_minus_signs(text) == "−2 (−3 to\xa0−1e-05), ACT-R, group-1, 2-3"
