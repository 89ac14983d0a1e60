"""The benchmark's one error."""


class Failure(Exception):
    """A job can't be measured. The message says why."""
