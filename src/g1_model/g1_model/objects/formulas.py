"""Reads the numbers of an object type's file, which may be sums such as `back - 0.3`."""

import re

import numpy as np

from g1_model.documents import brief, checked_number
from g1_model.errors import InputError, UnknownNameError
from g1_model.objects.types import MEASURES, Formula

_LARGEST = 100.0
_MAX_LENGTH = 200
_NUMBER = r"\d+\.?\d*|\.\d+"
_TERM = re.compile(rf"([-+])(?:(?:({_NUMBER})\*)?([a-z]+)(?:/({_NUMBER}))?|({_NUMBER}))")


def formulas(values: object, name: str, count: int) -> Formula:
    """`[count, 11]` for a list of so many numbers or sums."""
    if not isinstance(values, list) or len(values) != count:
        raise InputError(f"{name} is {brief(values)}; expected a list of {count}")
    return np.array([_formula(value, f"{name}[{index}]") for index, value in enumerate(values)])


def _formula(value: object, name: str) -> Formula:
    factors = np.zeros(len(MEASURES) + 1)
    if not isinstance(value, str):
        factors[-1] = checked_number(value, name, -_LARGEST, _LARGEST)
        return factors
    text = re.sub(r"\s*([-+*/])\s*", r"\1", value.strip().lower().replace("\N{MINUS SIGN}", "-"))
    text = text if text.startswith(("-", "+")) else f"+{text}"
    if len(text) > _MAX_LENGTH or _TERM.sub("", text):
        raise InputError(
            f"{name} is {brief(value)}; expected a sum such as 'top + 0.5*width - 0.1'"
        )
    for sign, factor, measure, divisor, constant in _TERM.findall(text):
        if measure and measure not in MEASURES:
            raise InputError(f"{name}: {UnknownNameError('measure', measure, MEASURES)}")
        if not float(divisor or 1):
            raise InputError(f"{name} divides by zero")
        share = float(sign + (constant or factor or "1")) / float(divisor or 1)
        factors[MEASURES.index(measure) if measure else -1] += share
    checked_number(np.abs(factors).max(), f"the largest number of {name}", 0, _LARGEST)
    return factors
