"""The one exception that users are meant to see."""


class VarhideError(ValueError):
    """Bad input, or a request that cannot be met. The message names the cause."""


class NotFoundError(VarhideError):
    """A run or graph that does not exist."""


class OutdatedError(VarhideError):
    """A request about a graph that another has replaced."""


class FindingsError(VarhideError):
    """What a recorder that was told to be strict raises. The message lists the findings."""


class FindingsWarning(UserWarning):
    """What it gives otherwise."""
