"""A real server on loopback, in a thread of the test's own process."""

import threading
from contextlib import contextmanager

import httpx


@contextmanager
def serving(directory, **options):
    from service.api.server import address_of, build_server, listen
    from service.settings import Settings

    listener = listen("127.0.0.1", 0)
    server = build_server(Settings(collection=directory, **options))
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        # Plain HTTP has no certificate to verify, and loading the authorities' takes longer than most tests.
        with httpx.Client(base_url=address_of(listener), timeout=120, trust_env=False, verify=False) as client:
            client.get("/healthz").raise_for_status()
            yield client
    finally:
        server.should_exit = True
        thread.join()
