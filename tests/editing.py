"""An editor's session and server inside the test process, and edits as its page would ask for them."""

import asyncio
import threading
from base64 import b64encode
from contextlib import closing, contextmanager, suppress

import numpy as np

import regrow
from regrow.cli.edit import Exporter, parse
from regrow.editor.commands import Command
from regrow.editor.history import History
from regrow.editor.server import Server, listen
from regrow.editor.session import Session
from regrow.segmentation.pipeline import Segmenter

SETTINGS = {"up": "z", "unit": "m", "resolution": 0.1}


@contextmanager
def opened(scan, segmenter=None):
    """The session of `regrow edit SCAN -o out.glb` beside the scan."""
    with closing(History(scan.with_name("out.edits"), scan)) as history:
        yield Session(regrow.read(scan), segmenter or Segmenter(**SETTINGS), history)


@contextmanager
def serving(session, scan):
    exporter = Exporter(parse([str(scan), "-o", str(scan.with_name("out.glb"))]))
    loop, started = asyncio.new_event_loop(), threading.Event()

    def run():
        with suppress(asyncio.CancelledError), closing(loop):
            loop.run_until_complete(task)

    with listen(0) as listener:
        server = Server(session, exporter, scan.name, listener)
        task = loop.create_task(server.serve(started.set))
        (thread := threading.Thread(target=run)).start()
        try:
            assert started.wait(60)
            yield server
        finally:
            loop.call_soon_threadsafe(task.cancel)
            thread.join()


def do(session, action, **values):
    return Command(session, {"action": action, **values}).run()


def lasso(session, rows):
    """The values for a loop around the points or faces of a mask."""
    return {"elements": b64encode(np.packbits(rows[session.display.drawing.rows], bitorder="little")).decode()}


def click(session, rows):
    """The values for a click near the middle of the points or faces of a mask."""
    drawing = session.display.drawing
    centres = drawing.corners[own := np.flatnonzero(rows[drawing.rows])].mean(axis=1)
    element = int(own[np.linalg.norm(centres - centres.mean(axis=0), axis=1).argmin()])
    return {"element": element, "point": drawing.corners[element].mean(axis=0).tolist()}
