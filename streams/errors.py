"""Errors that are the user's to fix."""


class InputError(Exception):
    """A file, setting or topic cannot be used. The message names the cause and the remedy."""
