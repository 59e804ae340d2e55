"""Driving the system's Firefox through WebDriver BiDi. Playwright needs commands that Firefox ESR does not have."""

import json
import re
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.waiting import eventually

# With no names resolved, only the test's own server can be reached.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,  # One process for all pages, and few frames, since they are drawn without a GPU.
    "dom.ipc.processCount": 1,
    "layout.frame_rate": 15,
}
KEYS = {"Enter": "\ue006", "Escape": "\ue00c", "ArrowRight": "\ue014"}
PATIENCE = 60
# The elements on screen that match a selector and hold a text.
FIND = """(selector, text) => [...document.querySelectorAll(selector)]
    .filter((one) => one.checkVisibility() && one.textContent.includes(text))"""


@contextmanager
def running(program, profile):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    log = profile / "firefox.log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            address = eventually(lambda: re.search(r"ws://127\.0\.0\.1:\d+(?=\s)", log.read_text()))[0]
            with connect(f"{address}/session", proxy=None, open_timeout=PATIENCE, ping_interval=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    """`errors` gathers the page's uncaught script errors."""

    def __init__(self, socket):
        self._socket, self.errors = socket, []
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.getTree")["contexts"][0]["context"]
        self._send("session.subscribe", events=["log.entryAdded"])
        self._send("browsingContext.setViewport", context=self._context, viewport={"width": 1280, "height": 720})

    def open(self, url):
        self._send("browsingContext.navigate", context=self._context, url=str(url), wait="complete")

    def reload(self):
        self._send("browsingContext.reload", context=self._context, wait="complete")

    def evaluate(self, expression):
        return json.loads(self._run(f"JSON.stringify(({expression}) ?? null)")["value"])

    def read(self, selector, expression):
        """The value of an expression of `one`, for each element on screen that matches."""
        return self.evaluate(f"({FIND})({json.dumps(selector)}, '').map((one) => {expression})")

    def element(self, selector, text=""):
        expression = f"({FIND})({json.dumps(selector)}, {json.dumps(text)})[0]"
        return {"sharedId": eventually(lambda: self._run(expression).get("sharedId"))}

    def click(self, selector, text=""):
        self.drag(selector, text=text)

    def drag(self, selector, *points, text=""):
        """Press at the first point and let go at the last. They are in pixels from the element's middle."""
        element = self.element(selector, text)
        into_view = "one => one.scrollIntoView({ block: 'nearest' })"
        self._script("script.callFunction", functionDeclaration=into_view, arguments=[element])
        origin = {"type": "element", "element": element}
        first, *rest = ({"type": "pointerMove", "x": x, "y": y, "origin": origin} for x, y in points or [(0, 0)])
        self._act("pointer", [first, {"type": "pointerDown", "button": 0}, *rest, {"type": "pointerUp", "button": 0}])

    def press(self, *keys):
        self._act("key", [{"type": kind, "value": KEYS.get(key, key)} for key in keys for kind in ("keyDown", "keyUp")])

    def choose_file(self, path):
        element = self.element("input[type=file]")
        self._send("input.setFiles", context=self._context, element=element, files=[str(path)])

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def _run(self, expression):
        return self._script("script.evaluate", expression=expression)

    def _script(self, method, **parameters):
        outcome = self._send(method, target={"context": self._context}, awaitPromise=False, **parameters)
        assert outcome["type"] == "success", outcome
        return outcome["result"]

    def _send(self, method, **parameters):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(PATIENCE)))["type"] == "event":
            if message["params"]["type"] == "javascript" and message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
