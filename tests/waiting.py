"""Waiting for what another thread or process does."""

import time


def eventually(read, expected=None, passing_over=(), seconds=120):
    """Wait until `read()` gives `expected` or, without one, anything. `passing_over` are errors that may go away."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            value = read()
            if value if expected is None else value == expected:
                return value
        except passing_over as error:
            value = error
        assert time.monotonic() < deadline, f"Expected {expected!r}, got {value!r}"
        time.sleep(0.03)


def job_at(api, address, statuses=("done", "failed", "cancelled")):
    """Once it has one of those statuses."""
    return eventually(lambda: (job := api.get(address).json())["status"] in statuses and job)
