"""The gate that a configuration asks for."""

from surefoot.core.config import Config
from surefoot.core.gate import Gate
from surefoot.gate.confident import ConfidentGate
from surefoot.gate.greedy import GreedyGate
from surefoot.gate.verdicts import Criteria


def make_gate(config: Config) -> Gate:
    if config.gate.rule == "greedy":
        return GreedyGate(config)
    return ConfidentGate(Criteria.of(config))
