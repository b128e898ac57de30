"""How readers talk to the user: errors and warnings of one line, which say where they come from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from tb_varhide.errors import VarhideError
from tb_varhide.wording import printable

Warn = Callable[[str], None]
Progress = Callable[[float], None]

_MAX_LISTED = 8


def quoted(names: Iterable[str]) -> str:
    first = list(islice(names, _MAX_LISTED + 1))
    return ", ".join(map(repr, first[:_MAX_LISTED])) + (", ..." if len(first) > _MAX_LISTED else "")


@contextmanager
def errors_at(place: str) -> Iterator[None]:
    """Put `place` before the message of every failure that input can cause."""
    try:
        yield
    except VarhideError as error:
        if str(error).startswith(printable(f"{place}: ")):
            raise
        raise VarhideError(printable(f"{place}: {error}")) from None
    except OSError as error:
        raise VarhideError(printable(f"{place}: {error.strerror or error}")) from None
    except MemoryError:
        raise VarhideError(printable(f"{place}: not enough memory to read it")) from None


def warnings_at(place: str, warn: Warn) -> Warn:
    return lambda message: warn(printable(f"{place}: {message}"))
