"""A folder served on loopback."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(folder, cut_short=False):
    """Yields the site's URL, and the list of paths that it is asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_message(self, *_):
            pass

        def copyfile(self, source, target):
            target.write(source.read(50 if cut_short else -1))

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{site.server_port}", asked
        finally:
            site.shutdown()
