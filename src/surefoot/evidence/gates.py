"""The gate that a configuration asks for."""

from surefoot.core.config import Config
from surefoot.core.gate import Gate
from surefoot.evidence.greedy import GreedyGate


def make_gate(config: Config) -> Gate:
    return GreedyGate(config.limits)
