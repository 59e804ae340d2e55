"""A process id that no other container uses.

LMDB tells its readers apart by process id, and each container counts its own from 1. Containers could share one PID
namespace, but Docker does not start them in order after a reboot, and those that come too early stay down.
"""

import fcntl
import os
import signal
from contextlib import suppress
from typing import NoReturn

_FREE, _TAKEN = b"\0", b"\1"


def continue_with_unique_id(claims: str) -> None:
    """Returns in a child process, whose id is locked in the file `claims`. Call it before any thread starts.

    The parent holds the lock, passes signals on, and ends as the child does.
    """
    try:
        descriptor = os.open(claims, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError:  # A read-only container. If two ids do meet, LMDB refuses the second.
        return
    while True:
        hear, tell = os.pipe()
        if not (child := os.fork()):
            os.close(tell)
            if not os.read(hear, 1):
                os._exit(0)
            os.close(hear)
            os.close(descriptor)
            return
        os.close(hear)
        if _claim(descriptor, child):
            _forward_signals(child)
            os.write(tell, _TAKEN)
            _end_with(child)
        os.close(tell)
        os.waitpid(child, 0)


def _claim(descriptor: int, process: int) -> bool:
    """The file has a byte for each id.

    An id is passed over once after each use. If its last user was killed, LMDB can then see that its readers are dead.
    """
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, process)
    except (BlockingIOError, PermissionError):
        return False
    used = False
    with suppress(OSError):  # A full disk must not stop `remove`.
        if os.pread(descriptor, 1, process) == _TAKEN:
            os.pwrite(descriptor, _FREE, process)
            used = True
        else:
            os.pwrite(descriptor, _TAKEN, process)
    if used:
        fcntl.lockf(descriptor, fcntl.LOCK_UN, 1, process)
    return not used


def _forward_signals(child: int) -> None:
    def forward(number: int, _: object) -> None:
        if number != signal.SIGINT or not os.isatty(0):  # A terminal sends Ctrl-C to the child too.
            with suppress(ProcessLookupError):
                os.kill(child, number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, forward)


def _end_with(child: int) -> NoReturn:
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os._exit(code if code >= 0 else 128 - code)  # As a shell reports a signal.
