"""The errors that a user can act on."""


class SurefootError(Exception):
    """A mistake or a fault outside Surefoot. The message names the cause and the fix."""
