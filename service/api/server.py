"""Running the API under uvicorn."""

import gc
import logging
import signal
import socket
import sys
import threading
import webbrowser

import uvicorn
from threadpoolctl import threadpool_limits

from service.api import create_app
from service.api.guards.browsers import is_loopback
from service.api.logs import log_as_json
from service.settings import Settings
from store.errors import UnavailableError

# A quick query takes the GIL back after each native call, and beside long work waits this long for it every time.
_SWITCH_SECONDS = 0.0002
# Longer than clients and proxies keep an idle connection, or one could send a request just as the server closes it.
_KEEP_ALIVE_SECONDS = 75
log = logging.getLogger("wordpatch")


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UnavailableError(f"Cannot listen on {host}:{port} ({error}). Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def open_in_browser(listener: socket.socket) -> None:
    """Only a browser with a window: one in the terminal would hide the server's messages."""
    try:
        browser = webbrowser.get()
    except webbrowser.Error:
        return
    if type(browser) not in (webbrowser.GenericBrowser, webbrowser.Elinks):
        threading.Thread(target=browser.open, args=[address_of(listener)], daemon=True).start()


def build_server(settings: Settings) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(settings),
        log_config=None,
        access_log=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=20,
    )
    return uvicorn.Server(config)


def serve(settings: Settings, listener: socket.socket) -> None:
    """Until SIGINT or SIGTERM, after which requests in flight are finished."""
    server = build_server(settings)
    threadpool_limits(1, "blas")  # A query's products are small, and idle BLAS threads spin on the encoders' cores.
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # A full collection stops every thread, and need not visit the imported modules' objects.
    log_as_json()
    log.info("Serving on %s", address_of(listener), extra={"fields": {"url": address_of(listener)}})
    if not is_loopback(listener.getsockname()) and not settings.read_key:
        log.warning("Whoever can reach this port can see the photos. Set WORDPATCH_READ_KEY to ask for a key.")
    for number in (signal.SIGINT, signal.SIGTERM):  # Uvicorn raises the signal again once it has stopped.
        signal.signal(number, server.handle_exit)
    server.run([listener])
