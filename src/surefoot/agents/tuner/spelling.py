"""Writes a new value the way its file wrote the old one."""

import math
import re

import numpy as np

from surefoot.source.number import Number


def spell(value: float, old: Number) -> str:
    value = float(f"{value:.12g}")
    power = re.fullmatch(r"(2\s*\*\*\s*|1\s*<<\s*)\d+", old.text)
    if power and value >= 1 and math.log2(value).is_integer():
        return f"{power[1]}{int(math.log2(value))}"
    if old.integer and value.is_integer():
        return f"{int(value):_}" if "_" in old.text else str(int(value))
    if value and (abs(value) < 1e-4 or abs(value) >= 1e15 or ("e" in old.text.lower() and not 0.1 <= value < 1000)):
        # YAML 1.1 reads 1e-05 as a string: a float needs its point, and a sign on its exponent.
        yaml = old.place.path.lower().endswith((".yaml", ".yml"))
        text = np.format_float_scientific(value, trim="0" if yaml else "-", exp_digits=1)
        return text if yaml else text.replace("e+", "e")
    return np.format_float_positional(value, trim="0")
