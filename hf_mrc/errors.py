"""The one exception for bad input."""


class InputError(ValueError):
    """A text, file, option or checkpoint that cannot be used. The message names the cause."""
