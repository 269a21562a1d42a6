"""`[tuner]`: the tuner's share of a study, which settings it may change, and how far."""

from pydantic import Field, field_validator

from surefoot.core.config.section import Section, Strings


class TunerSettings(Section):
    """The tuner changes the numbers in your code, alone or beside an agent. It calls them settings, by the names that
    `surefoot init` lists. In a name, `*` matches anything."""

    share: float | None = Field(default=None, ge=0, le=1)
    """The tuner's share of the trials beside an agent. `0` gives the agent all of them. Default: it follows what each
    gains, but is 0 with the greedy rule or a tree search."""
    settings: Strings = ()
    """The only settings to tune, such as `["*_LR", "DEPTH"]`. This can name ones that the tuner would leave alone.
    Default: all that it finds."""
    exclude: Strings = ()
    """Settings to leave alone, such as `["SCALAR_LR"]`. `["*"]` turns the tuner off beside an agent."""
    bounds: dict[str, tuple[float, float]] = Field(default_factory=dict)
    """The lowest and highest value of a setting, such as `{ DEPTH = [4, 12], "optim.lr" = [1e-5, 1e-2] }`. The length
    of training, such as `EPOCHS`, is tuned only if you name it."""
    slowdown: float | None = Field(default=None, ge=1)
    """The older place of `slowdown` under `[gate]`, which stored studies still hold. Write it under `[gate]`."""

    @field_validator("bounds")
    @classmethod
    def _ordered(cls, bounds: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        for name, (low, high) in bounds.items():
            if low >= high:
                raise ValueError(f"write the bounds of {name} as [lowest, highest], with the first below the second")
        return bounds
