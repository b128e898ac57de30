"""A queue for heavy work. It has one thread: more would only share the interpreter, and add up memory."""

from __future__ import annotations

import selectors
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from socket import MSG_PEEK
from threading import Condition, Thread
from typing import Any, TypeVar

from tb_varhide.interruption import Abandoned, should_stop

_T = TypeVar("_T")


class Client:
    """Whoever made a request."""

    def __init__(self, environ: Mapping[str, Any]) -> None:
        self._socket = environ.get("werkzeug.socket")

    def has_gone(self) -> bool:
        """The request has been read, and no other follows it, so all that can still arrive is the close."""
        if self._socket is None:
            return False
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            try:
                return bool(selector.select(0)) and not self._socket.recv(1, MSG_PEEK)
            except OSError:
                return True


@dataclass
class _Job:
    work: Callable[[], Any]
    subject: Hashable
    clients: list[Client] = field(default_factory=list)
    outcome: Future[Any] = field(default_factory=Future)

    def is_wanted(self) -> bool:
        return not all(client.has_gone() for client in self.clients)


class Lane:
    """Does jobs in turn, each once for all who ask for it together, and skips those that nobody waits for.

    When a job's turn comes, all that wait with the same subject follow it: a1 b1 a2 c1 b2 are done as
    a1 a2 b1 b2 c1. So a graph is loaded once for them, even if memory holds only one.
    """

    def __init__(self) -> None:
        self._jobs: dict[Hashable, _Job] = {}
        self._round: list[Hashable] = []  # the keys of one subject's jobs; the first is running
        self._changed = Condition()
        # An executor's thread would hold up the end of the process until its queue is empty.
        Thread(target=self._serve, name="tb-varhide", daemon=True).start()

    def run(self, key: Hashable, work: Callable[[], _T], client: Client, subject: Hashable = None) -> _T:
        while True:
            with self._changed:
                job = self._jobs.setdefault(key, _Job(work, subject or key))
                job.clients.append(client)
                self._changed.notify()
            try:
                result: _T = job.outcome.result()
                return result
            except Abandoned:
                if client.has_gone():  # else it joined a job that was just stopping
                    raise

    def _serve(self) -> None:
        should_stop.set(self._is_in_the_way)
        while True:
            self._do_next()

    def _do_next(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs)
            if not self._round:
                subject = next(iter(self._jobs.values())).subject
                self._round = [key for key, job in self._jobs.items() if job.subject == subject]
            job = self._jobs[self._round[0]]
        result, failure = None, None
        try:
            if not job.is_wanted():
                raise Abandoned
            result = job.work()
        except Exception as error:
            failure = error
        with self._changed:
            del self._jobs[self._round.pop(0)]
        if failure is None:
            job.outcome.set_result(result)
        else:
            job.outcome.set_exception(failure)

    def _is_in_the_way(self) -> bool:
        """An abandoned job goes on while it delays nobody: a page that was reloaded asks for it again."""
        with self._changed:
            if len(self._jobs) == 1 or (running := self._jobs[self._round[0]]).is_wanted():
                return False
            wanted = {job.subject for job in self._jobs.values() if job.is_wanted()}
            return bool(wanted) and running.subject not in wanted
