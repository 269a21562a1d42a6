"""The rehearse section of `status`."""

from surefoot.engine.study import Study
from surefoot.engine.summary import Status


def section(study: Study, status: Status) -> list[str]:
    return []
