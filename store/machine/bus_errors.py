"""A message for SIGBUS, which a process gets when it reads a mapped file that is damaged, cut short or unplugged."""

import ctypes
import os
import signal

_MESSAGE = (
    b"Error: A file of the collection or of a model could not be read. It is damaged or cut short, "
    b"or its drive has gone away. Run: wordpatch check\n"
)


@ctypes.CFUNCTYPE(None, ctypes.c_int)
def _report_and_exit(number: int) -> None:
    os.write(2, _MESSAGE)
    os._exit(1)


def explain_bus_errors() -> None:
    """For a program's entry point. A handler of the `signal` module would never run: the faulty read repeats first."""
    ctypes.CDLL(None).signal(signal.SIGBUS, _report_and_exit)
