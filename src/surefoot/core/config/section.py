"""What every section of surefoot.toml shares."""

import re
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = r"(\d+(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)\s*"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class MethodSections(Section):
    """The tables that a method adds to surefoot.toml. `Config` inherits from each method's subclass."""

    @classmethod
    def of(cls, config: Section) -> Self:
        assert isinstance(config, cls)
        return config


def _seconds(value: object) -> object:
    if not isinstance(value, str) or re.fullmatch(r"\s*[\d.]+\s*", value):
        return value
    text = value.strip().lower()
    if not re.fullmatch(f"(?:{_SPAN})+", text):
        raise ValueError('write a duration as seconds, or like "90s", "10m" or "1h30m"')
    return sum(float(amount) * _SECONDS[unit[0]] for amount, unit in re.findall(_SPAN, text))


def _listed(value: object) -> object:
    return (value,) if isinstance(value, str) else value


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
Text = Annotated[str, Field(pattern=r"\S")]
Strings = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
