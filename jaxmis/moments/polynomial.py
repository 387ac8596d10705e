"""Polynomials in named symbols, with JAX values for coefficients.

A formula that only adds and multiplies its drift can be run on a symbol in place of a number.
It then returns its own coefficients, so no formula is expanded by hand. All of this happens
while JAX traces: the compiled kernel holds only the arithmetic on the coefficients.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

Monomial = tuple[str, ...]
"""A sorted product of symbols: `("x", "x", "y")` is x²y."""


class Polynomial:
    """A sum of terms. An absent term is exactly zero and costs nothing.

    >>> x = Polynomial.symbol("x")
    >>> ((x + 2) * (3 - x)).coefficients("x", {})
    [6, 1, -1]
    """

    def __init__(self, terms: Iterable[tuple[Monomial, Any]]) -> None:
        self.terms: dict[Monomial, Any] = {}
        for monomial, value in terms:
            self.terms[monomial] = self.terms[monomial] + value if monomial in self.terms else value

    @classmethod
    def symbol(cls, name: str) -> Polynomial:
        return cls([((name,), 1)])

    @classmethod
    def of(cls, value: Any) -> Polynomial:
        return value if isinstance(value, cls) else cls([((), value)])

    def __add__(self, other: Any) -> Polynomial:
        return Polynomial([*self.terms.items(), *Polynomial.of(other).terms.items()])

    def __mul__(self, other: Any) -> Polynomial:
        return Polynomial(
            (tuple(sorted(left + right)), a * b)
            for left, a in self.terms.items()
            for right, b in Polynomial.of(other).terms.items()
        )

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Polynomial:
        return Polynomial((monomial, -value) for monomial, value in self.terms.items())

    def __sub__(self, other: Any) -> Polynomial:
        return self + -other

    def __rsub__(self, other: Any) -> Polynomial:
        return -self + other

    def __pow__(self, exponent: int) -> Polynomial:
        return self if exponent == 1 else self * self ** (exponent - 1)

    def coefficients(self, symbol: str, values: Mapping[str, Any]) -> list[Any]:
        """Coefficients in `symbol`, constant first, with `values` put in for the other symbols."""
        by_power: dict[int, list[tuple[Monomial, Any]]] = {}
        for monomial, value in self.terms.items():
            rest = tuple(name for name in monomial if name != symbol)
            by_power.setdefault(len(monomial) - len(rest), []).append((rest, value))
        return [
            Polynomial(by_power.get(power, ()))._evaluate(values)
            for power in range(max(by_power, default=0) + 1)
        ]

    def _evaluate(self, values: Mapping[str, Any]) -> Any:
        symbols = [name for monomial in self.terms for name in monomial]
        if not symbols:
            return self.terms.get((), 0)
        return horner(self.coefficients(symbols[0], values), values[symbols[0]])


def horner(coefficients: Iterable[Any], x: Any) -> Any:
    """The polynomial with these coefficients, constant first, at `x`."""
    *lower, total = coefficients
    for coefficient in reversed(lower):
        total = total * x + coefficient
    return total
