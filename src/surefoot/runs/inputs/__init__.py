"""Where a study's inputs really lie, and whether they are still what its scores were measured on."""

from surefoot.runs.inputs.watch import CHANGED, Inputs

__all__ = ["CHANGED", "Inputs"]
