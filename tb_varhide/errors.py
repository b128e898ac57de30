"""The one exception that users are meant to see."""


class VarhideError(ValueError):
    """Bad input, or a request that cannot be met. The message is one line that names the cause."""


class NotFoundError(VarhideError):
    """A run or graph that does not exist."""


class OutdatedError(VarhideError):
    """A request about a graph that another has replaced."""
