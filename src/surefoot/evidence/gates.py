"""The gate that a configuration asks for."""

from surefoot.core.config import Config
from surefoot.core.gate import Gate
from surefoot.evidence.confident import ConfidentGate
from surefoot.evidence.greedy import GreedyGate
from surefoot.evidence.islands import IslandGate
from surefoot.evidence.verdicts import Judge


def make_gate(config: Config) -> Gate:
    if config.islands:
        return IslandGate(config)
    if config.gate.rule == "greedy":
        return GreedyGate(config)
    return ConfidentGate(Judge.of(config))
