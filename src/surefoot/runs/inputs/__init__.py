"""Where a study's inputs really lie, and whether they are still what its scores were measured on."""

from surefoot.runs.inputs.watch import Inputs

__all__ = ["Inputs"]
