"""Failures that a user can act on. Each message names the cause and, where there is one, the cure."""


class WordpatchError(Exception):
    """Shown as one message, without a traceback."""


class InvalidInputError(WordpatchError):
    """A request, option or file that cannot be used as it is."""


class TooLargeError(InvalidInputError):
    """Input past a stated limit."""


class SpaceMismatchError(InvalidInputError):
    """Features, a probe or an index of another feature space."""


class NotFoundError(WordpatchError):
    """No such patch, photo, root or job."""


class NotReadyError(WordpatchError):
    """A step is missing: nothing is indexed yet, or no probe is trained."""


class DamagedError(WordpatchError):
    """Stored files that this release cannot read."""


class NewerFormatError(DamagedError):
    """Sound files that a later release wrote. Nothing may repair or replace them."""


class BusyError(WordpatchError):
    """Another writer holds the collection."""


class UnavailableError(WordpatchError):
    """Something that we depend on does not answer: a model hub, a search server, a disk."""


class MissingExtraError(WordpatchError):
    """An optional dependency is not installed."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra. In the project's folder, run: pip install \".[{extra}]\""
        )


class OverloadedError(WordpatchError):
    """A bounded queue is full; the same request may succeed later."""
