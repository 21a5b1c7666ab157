"""The one exception that users are meant to see."""


class InputError(ValueError):
    """An input that the user can mend. The message names the cause and the mend."""
