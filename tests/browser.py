"""Headless Chromium, driven through the DevTools protocol over a pair of pipes, and Firefox through WebDriver BiDi.

Neither can look up a host's name, so they reach nothing but files and 127.0.0.1.
"""

import json
import os
import re
import select
import shutil
import subprocess
import time
from base64 import b64decode
from contextlib import contextmanager
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from websockets.sync.client import connect

PATIENCE = 120  # seconds
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",  # WebGL without a graphics card
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "webgl.force-enabled": True,
    "ui.prefersReducedMotion": 1,
}
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}  # of the keys on which the browser itself acts


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not on PATH")


@contextmanager
def chromium(profile):
    """Yield a page of a new browser."""
    flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0), "about:blank"]
    # Chromium reads from descriptor 3 and writes to 4.
    shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
    command = [*shell, _program("chromium", "chromium-browser"), *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            yield Chromium(process)
        finally:
            process.terminate()


@contextmanager
def firefox(profile):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [_program("firefox", "firefox-esr"), "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    mesa = {"MOZ_WEBGL_FORCE_EGL": "1", "EGL_PLATFORM": "surfaceless"}  # WebGL without a display
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | mesa) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


class Page:
    """`problems` and `requests` hold the console's output and the addresses asked for since `open`."""

    def until(self, condition):
        """Wait for a frame after which a JavaScript condition holds."""
        look = f"const look = () => requestAnimationFrame(() => ({condition}) ? done() : look());"
        self.evaluate(f"new Promise((done) => {{ {look} look(); }})")

    def text(self, selector):
        self.until("true")
        return self.evaluate(f"document.querySelector({selector!r}).innerText")

    def box(self, selector):
        """An element's x, y, width and height."""
        return self.evaluate(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")

    def place(self, target, along=0.5):
        """x and y as given, or this far along the element that a selector names."""
        if not isinstance(target, str):
            return target
        self.evaluate(f"document.querySelector({target!r}).scrollIntoView({{block: 'nearest'}})")
        box = self.box(target)
        assert box["width"], f"{target} is not shown"
        return box["x"] + along * box["width"], box["y"] + box["height"] / 2

    def click(self, target, along=0.5):
        self.drag(self.place(target, along))

    def screenshot(self):
        """(H, W, 3) integers."""
        return np.asarray(Image.open(BytesIO(self.png())).convert("RGB")).astype(int)


class Chromium(Page):
    def __init__(self, process):
        self.process, self.unread, self.sent, self.session = process, b"", 0, {}
        self.problems, self.requests, self.loaded = [], [], False
        self.new_tab()

    def new_tab(self):
        """Go on in a new window. Return the session of the one before, which may be put back in `session`."""
        before, self.session = self.session, {}
        target = self.send("Target.createTarget", url="about:blank", newWindow=True)
        self.session = self.send("Target.attachToTarget", targetId=target["targetId"], flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-reduced-motion", "value": "reduce"}])
        return before

    def _post(self, method, **params):
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")

    def send(self, method, **params):
        self._post(method, **params)
        while (reply := self._receive()).get("id") != self.sent:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], f"no answer, after {self.problems}"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "the browser has quit"
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        match message.get("method"), message.get("params"):
            case "Page.loadEventFired", _:
                self.loaded = True
            case "Network.requestWillBeSent", params:
                self.requests.append(params["request"]["url"])
            case "Log.entryAdded", params if "GPU stall due to ReadPixels" not in params["entry"]["text"]:
                self.problems.append(params)
            case "Runtime.exceptionThrown", params:
                raise AssertionError(params)
            case "Runtime.consoleAPICalled", params:
                self.problems.append(params)
        return message

    def open(self, address, width, height, phone=False):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=phone)
        self.send("Emulation.setTouchEmulationEnabled", enabled=phone)
        self.problems, self.requests = [], []
        with self.loading():
            self.send("Page.navigate", url=address)

    @contextmanager
    def loading(self):
        """Wait for the page that the block makes the browser load."""
        self.loaded = False
        yield
        while not self.loaded:
            self._receive()

    def evaluate(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def png(self):
        return b64decode(self.send("Page.captureScreenshot", optimizeForSpeed=True)["data"])

    def mouse(self, kind, place, **params):
        self.send("Input.dispatchMouseEvent", type=kind, x=float(place[0]), y=float(place[1]), **params)

    def drag(self, *places, button="left", clicks=1):
        self.mouse("mousePressed", places[0], button=button, clickCount=clicks)
        for place in places[1:]:
            self.mouse("mouseMoved", place, button=button, buttons={"left": 1, "right": 2}[button])
        self.mouse("mouseReleased", places[-1], button=button, clickCount=clicks)

    def touch(self, *moments):
        """Put fingers down at the first moment's places, move them through the others, and lift them."""
        for index, places in enumerate(moments):
            fingers = [{"x": float(x), "y": float(y), "id": finger} for finger, (x, y) in enumerate(places)]
            self.send("Input.dispatchTouchEvent", type="touchMove" if index else "touchStart", touchPoints=fingers)
        time.sleep(0.2)  # fingers that lift while they move start a fling, and the next tap would only stop that
        self.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def tap(self, target):
        """The finger lifts without waiting for the page, or on a busy machine this would be a long press."""
        x, y = map(float, self.place(target))
        self._post("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y, "id": 0}])
        self.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def press(self, *keys, ctrl=False, shift=False):
        for key in keys:
            event = {"key": key, "modifiers": 2 * ctrl + 8 * shift, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            self.send("Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **event)
            self.send("Input.dispatchKeyEvent", type="keyUp", **event)

    def type(self, selector, text):
        """Replace what a field holds."""
        self.click(selector)
        self.evaluate("document.activeElement.select()")
        self.send("Input.insertText", text=text)


class Firefox(Page):
    def __init__(self, socket):
        self.socket, self.problems, self.requests = socket, [], []
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]
        self.send("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"], contexts=[self.context])

    def send(self, method, **params):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(PATIENCE)))["type"] == "event":
            if message["method"] == "log.entryAdded":
                self.problems.append(message["params"])
            else:
                self.requests.append(message["params"]["request"]["url"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, address, width, height):
        self.send("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height})
        self.problems, self.requests = [], []
        self.send("browsingContext.navigate", context=self.context, url=address, wait="complete")

    def evaluate(self, expression):
        as_json = f"Promise.resolve({expression}).then((value) => JSON.stringify(value ?? null))"
        reply = self.send("script.evaluate", expression=as_json, target={"context": self.context}, awaitPromise=True)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def png(self):
        return b64decode(self.send("browsingContext.captureScreenshot", context=self.context)["data"])

    def drag(self, *places):
        first, *others = ({"type": "pointerMove", "x": int(x), "y": int(y)} for x, y in places)
        actions = [first, {"type": "pointerDown", "button": 0}, *others, {"type": "pointerUp", "button": 0}]
        mouse = {"type": "pointer", "id": "mouse", "actions": actions}
        self.send("input.performActions", context=self.context, actions=[mouse])
