"""Other tools' experiment logs, read into the same History as a study's."""

from surefoot.logs.log import Log, Row, Segment
from surefoot.logs.read import read_log

__all__ = ["Log", "Row", "Segment", "read_log"]
