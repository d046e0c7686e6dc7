"""The one error that users are meant to see."""


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the remedy.

    A page shows the message as it is, and the command prints it without a traceback.

    Examples
    --------
    >>> import rbitlab as rb
    >>> try:
    ...     raise rb.InputError("A schedule needs two exposures. Add one.")
    ... except ValueError as error:
    ...     print(error)
    A schedule needs two exposures. Add one.
    """


def require(condition: object, message: str) -> None:
    """Raise an `InputError` with this message unless the condition holds."""
    if not condition:
        raise InputError(message)
