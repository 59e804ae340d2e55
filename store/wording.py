"""Parts of messages that every package needs."""

import shlex


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def command_line(*arguments: object) -> str:
    """A wordpatch command that can be pasted into a shell."""
    return shlex.join(["wordpatch", *map(str, arguments)])
