"""The one exception that users are meant to see."""


class VarhideError(ValueError):
    """Bad input, or a request that cannot be met. The message is one line that names the cause."""
