"""A trial's side of the conversation with a coordinator in another thread or process."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from trimtab.execution.base import Answer, Call


class Abandoned(BaseException):
    """Unwinds an objective whose coordinator has left."""


class RemoteLink:
    """Forwards every method of `Link`, so a new one needs no code here."""

    def __init__(self, number: int, study: Any, ask: Callable[[Call], Answer]) -> None:
        self.study = study
        self._number, self._ask = number, ask
        self._lock = threading.Lock()  # the objective may have threads of its own
        self._is_open = True

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self._call, method)

    def _call(self, method: str, *arguments: Any) -> Any:
        with self._lock:
            if not self._is_open:
                raise ValueError(f"Trial {self._number} is not running: its objective has returned")
            answer = self._ask(Call(self._number, method, arguments))
        if answer.error is not None:
            raise answer.error
        return answer.value

    def close(self) -> None:
        with self._lock:
            self._is_open = False


class StudyProxy:
    """Stands in for the study in a worker process. Each use goes to the real one, and gets a copy back."""

    __slots__ = ("_link",)  # so that setting an attribute is an error, not a change that is lost

    def __init__(self) -> None:
        self._link: RemoteLink | None = None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or self._link is None:
            raise AttributeError(f"A worker's stand-in for the study has no {name!r}")
        is_method, value = self._link.study_member(name)
        return study_method(name) if is_method else value

    def _call(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        assert self._link is not None
        return self._link.call_study(name, arguments, keywords)


_proxy = StudyProxy()


def study_proxy() -> StudyProxy:
    """A worker process serves one study, so it has one proxy."""
    return _proxy


def study_method(name: str) -> Callable[..., Any]:
    return partial(_proxy._call, name)
