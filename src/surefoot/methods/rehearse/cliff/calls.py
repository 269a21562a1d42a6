"""Calls to a judge outside any study. Every answer is stored, so none is paid for twice."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event as Signal
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from surefoot.core.agent import Agent, Reply, Request, Usage
from surefoot.core.config.agent import AgentChoice
from surefoot.core.errors import SurefootError
from surefoot.core.text import one_line
from surefoot.methods.rehearse.rounds import JUDGE_TRIES
from surefoot.runs.process import supervise
from surefoot.schedule.faults import FAILED_JOBS
from surefoot.store.cache import Cache

M = TypeVar("M", bound=BaseModel)

_WAIT = 20.0  # seconds, where a busy service names no time


class JudgeCalls:
    """Safe for several threads. `usages` holds what each call used, and `unanswered` counts the failures."""

    def __init__(self, agent: Agent, choice: AgentChoice, say: Callable[[str], None]) -> None:
        self._agent, self._choice, self._say = agent, choice, say
        self._identity = choice.model_dump_json(include={"use", "model", "base_url", "args", "web_search"})
        self._cache = Cache("cliff")
        self._streak = 0
        self.cancel = Signal()
        self.usages: list[Usage] = []
        self.unanswered = 0

    def stored(self, brief: str, shape: type[M], repeat: int) -> M | None:
        for answer in self._cache.get([self._key(brief, repeat)]).values():
            with suppress(ValidationError):
                return shape.model_validate_json(answer)
        return None

    def ask(self, brief: str, shape: type[M], repeat: int) -> M | None:
        """None if the judge fails twice. It waits out a rate limit, and raises at a fault that needs the user."""
        if (answer := self.stored(brief, shape, repeat)) is not None:
            return answer
        for _ in range(JUDGE_TRIES):
            reply = self._patiently(brief, shape)
            if reply.value is not None:
                self._cache.put({self._key(brief, repeat): reply.value.model_dump_json().encode()})
                self._streak = 0
                return reply.value
        self._streak, self.unanswered = self._streak + 1, self.unanswered + 1
        if self._streak >= FAILED_JOBS and reply.fault:
            raise self._stop(f"{self._streak} questions in a row got no answer. The last: {reply.fault.message}")
        return None

    def _patiently(self, brief: str, shape: type[M]) -> Reply[M]:
        while not self.cancel.is_set():
            reply = self._call(brief, shape)
            if reply.fault and reply.fault.kind == "stop":
                raise self._stop(reply.fault.message)
            if not reply.fault or reply.fault.kind != "wait":
                self.usages.append(reply.usage)
                return reply
            seconds = max(reply.fault.retry_after or _WAIT, 0.1)
            until = time.strftime("%H:%M:%S", time.localtime(time.time() + seconds))
            self._say(f"The judge waits until {until}: {one_line(reply.fault.message)}")
            self.cancel.wait(seconds)
        return Reply()

    def _call(self, brief: str, shape: type[M]) -> Reply[M]:
        with TemporaryDirectory(prefix="surefoot-") as folder, TemporaryDirectory(prefix="surefoot-") as scratch:
            request = Request(
                role="judge",
                brief=brief,
                folder=Path(folder),
                scratch=Path(scratch),
                launch=partial(supervise, cancel=self.cancel),
                timeout=self._choice.timeout,
                cancel=self.cancel,
            )
            return self._agent.answer(request, shape)

    def _key(self, brief: str, repeat: int) -> str:
        return f"{self._identity} {repeat} {brief}"

    def _stop(self, cause: str) -> SurefootError:
        return SurefootError(f"{one_line(cause, 1000)}\nThe answers so far are kept. Fix that and run again to resume.")
