"""`[sandbox]`: what agents and runs may touch."""

from typing import Literal

from surefoot.core.config.section import Section, Strings


class SandboxSettings(Section):
    """`writable` and `readable` paths are relative to the folder of surefoot.toml, and may start with `~`."""

    mode: Literal["default", "strict", "off"] = "default"
    writable: Strings = ()
    readable: Strings = ()  # stores of credentials that jobs need
