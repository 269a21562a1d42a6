"""`[sandbox]`: what agents and runs may touch."""

from typing import Literal

from surefoot.core.config.section import Section, Strings


class SandboxSettings(Section):
    mode: Literal["default", "strict", "off"] = "default"
    writable: Strings = ()
