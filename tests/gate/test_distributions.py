"""The normal distribution is right in its tail, where the gate weighs a large loss against a lucky run."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surefoot.gate.statistics.distributions import normal_below


@pytest.mark.parametrize(
    ("x", "published"), [(1.96, 0.9750021), (0, 0.5), (-4, 3.167124e-5), (-5, 2.866516e-7), (-10, 7.619853e-24)]
)
def test_the_published_values(x, published):
    assert normal_below(np.array([x])) == pytest.approx([published], rel=3e-6, abs=0)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-40, 12) | st.floats(allow_nan=False), min_size=1))
def test_it_agrees_with_the_standard_library_and_is_never_0_or_over_1(values):
    found = normal_below(np.array(values))
    assert found == pytest.approx([math.erfc(-x / math.sqrt(2)) / 2 for x in values], rel=2e-6, abs=1e-299)
    assert ((found > 0) & (found <= 1)).all()
