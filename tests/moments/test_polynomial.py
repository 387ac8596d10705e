import numpy as np
import pytest

from jaxmis.moments.polynomial import Polynomial, horner


@pytest.mark.parametrize("seed", range(5))
def test_a_formula_run_on_symbols_gives_its_own_coefficients(seed):
    a, b, x, y = np.random.default_rng(seed).normal(size=4)

    def formula(x, y):
        return (a - x * y) ** 2 * (y + b) - 3 * x + (1 - y)

    expanded = formula(Polynomial.symbol("x"), Polynomial.symbol("y"))
    assert horner(expanded.coefficients("x", {"y": y}), x) == pytest.approx(formula(x, y))
    assert horner(expanded.coefficients("y", {"x": x}), y) == pytest.approx(formula(x, y))
    assert len(expanded.coefficients("y", {"x": x})) == 4
