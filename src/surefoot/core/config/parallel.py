"""`[parallel]`: how much happens at once."""

from pydantic import NonNegativeInt, PositiveInt

from surefoot.core.config.section import Section


class ParallelSettings(Section):
    slots: PositiveInt = 1
    ahead: NonNegativeInt | None = None  # None: 1 for GPU runs with a model or coding agent, else 0
    share_gpus: bool = False
    pollinate_every: NonNegativeInt = 5  # an island's own ideas between two pollinations; 0: no pollination
