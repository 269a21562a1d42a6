"""The journal's entry for an agent's own choice."""

from dataclasses import dataclass

from surefoot.core.event import Event


@dataclass(frozen=True)
class Selected(Event):
    """The solution that the agent chose, once the study had made `runs` runs."""

    runs: int
    trial: int
