"""Reading a run's output: its metrics, its curves and why it failed."""

from surefoot.runs.output.failures import diagnose
from surefoot.runs.output.files import read_metric_file
from surefoot.runs.output.hidden_crashes import hidden_crash
from surefoot.runs.output.reader import OutputReader
from surefoot.runs.output.reading import Reading, Request

__all__ = ["OutputReader", "Reading", "Request", "diagnose", "hidden_crash", "read_metric_file"]
