"""The failures that a user can act on; the command line turns each into an exit status."""


class InputError(Exception):
    """Bad input or usage. The message names the file or key, position, cause and fix."""


class StoppedEarly(Exception):
    """The run was checkpointed before it finished, and can be resumed."""
