"""Making the commands in a message ready to paste, wherever the reader's shell is."""

import re
import shlex
from pathlib import Path

# Between backticks, or after a colon at the end of the message.
_COMMAND = re.compile(r"`(wordpatch [^`]+)`|(?<=: )(wordpatch [a-z][^`]*)$")
_NAMES_COLLECTION = re.compile(r" (-c|--collection) ")


def complete_commands(message: str, collection: Path, show_path: bool) -> str:
    """Each command gets backticks and `-c`. Without `show_path`, DIR stands for the collection's folder."""
    quoted = shlex.quote(str(collection))

    def complete(match: re.Match[str]) -> str:
        command = match[1] or match[2]
        return f"`{command}`" if _NAMES_COLLECTION.search(command) else f"`{command} -c {quoted}`"

    message = _COMMAND.sub(complete, message)
    return message if show_path else message.replace(quoted, "DIR").replace(str(collection), "DIR")
