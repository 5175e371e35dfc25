"""Headless Chromium, driven through the DevTools protocol over a pair of pipes."""

import json
import os
import select
import subprocess
from base64 import b64decode
from contextlib import contextmanager
from io import BytesIO

import numpy as np
from PIL import Image

PATIENCE = 120  # seconds
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",  # WebGL without a graphics card
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def launch(program, profile):
    """Yield the one page of a new browser."""
    flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0), "about:blank"]
    # Chromium reads from descriptor 3 and writes to 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()


class Page:
    """`problems` and `requests` hold the console's output and the addresses asked for since `open`."""

    def __init__(self, process):
        self.process, self.unread, self.sent, self.session = process, b"", 0, {}
        self.problems, self.requests, self.loaded = [], [], False
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", targetId=target["targetId"], flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self._receive()).get("id") != self.sent:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the browser does not answer"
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
            case "Runtime.exceptionThrown" | "Runtime.consoleAPICalled", params:
                self.problems.append(params)
        return message

    def open(self, path, width, height):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.problems, self.requests, self.loaded = [], [], False
        self.send("Page.navigate", url=path.as_uri())
        while not self.loaded:
            self._receive()

    def evaluate(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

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

    def screenshot(self):
        """(H, W, 3) integers."""
        png = b64decode(self.send("Page.captureScreenshot", optimizeForSpeed=True)["data"])
        return np.asarray(Image.open(BytesIO(png)).convert("RGB")).astype(int)

    def mouse(self, kind, place, **params):
        self.send("Input.dispatchMouseEvent", type=kind, x=float(place[0]), y=float(place[1]), **params)

    def drag(self, start, end, button="left"):
        self.mouse("mousePressed", start, button=button, clickCount=1)
        if start is not end:
            self.mouse("mouseMoved", end, button=button, buttons={"left": 1, "right": 2}[button])
        self.mouse("mouseReleased", end, button=button, clickCount=1)

    def click(self, target, along=0.5):
        """Click at x, y, or this far along the element that a selector names."""
        if isinstance(target, str):
            self.evaluate(f"document.querySelector({target!r}).scrollIntoView({{block: 'nearest'}})")
            box = self.box(target)
            target = (box["x"] + along * box["width"], box["y"] + box["height"] / 2)
        self.drag(target, target)

    def touch(self, *moments):
        """Put fingers down at the first moment's places, move them through the others, and lift them."""
        for index, places in enumerate(moments):
            fingers = [{"x": float(x), "y": float(y), "id": finger} for finger, (x, y) in enumerate(places)]
            self.send("Input.dispatchTouchEvent", type="touchMove" if index else "touchStart", touchPoints=fingers)
        self.send("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
