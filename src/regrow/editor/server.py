"""The editor's page and its three requests, for one person on this machine. It serves no file."""

import asyncio
import secrets
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from aiohttp import web

from regrow.editor.commands import Command
from regrow.editor.session import Session
from regrow.errors import RegrowError, naming
from regrow.scenes.vocabulary import CLASSES
from regrow.viewer.page import asset, build_page

HOST = "127.0.0.1"
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page itself holds the rest of its policy
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
SCRIPTS = ("connection.js", "lasso.js", "dialogs.js", "editor.js")
T = TypeVar("T")


class Exporter(Protocol):
    def choices(self) -> dict[str, Any]:
        """What the page may ask for, and what it asked for last."""

    def export(self, session: Session, chosen: dict[str, Any]) -> str:
        """Write the outputs, and say what was written."""


def listen(port: int) -> socket.socket:
    """Port 0 is any free one."""
    with naming(f"port {port}", "opened"):
        return socket.create_server((HOST, port))


class Server:
    """Tabs share the session. An edit names the revision that its tab showed, and is refused if that is old."""

    def __init__(self, session: Session, exporter: Exporter, title: str, listener: socket.socket) -> None:
        self.session, self.exporter, self.title, self.listener = session, exporter, title, listener
        port = listener.getsockname()[1]
        self.hosts = {f"{name}:{port}" for name in (HOST, "localhost")}
        # Not a cookie, which a browser would send to every port of this machine.
        self.token, self.tickets = secrets.token_urlsafe(24), [secrets.token_urlsafe(24)]
        self.address = f"http://{HOST}:{port}/?token={self.token}"
        # Other users can read a browser's command line, so the address that goes there works only once.
        self.single_use_address = f"http://{HOST}:{port}/?ticket={self.tickets[0]}"
        self.worker = ThreadPoolExecutor(1)  # all work on the session, in the order asked for

    async def serve(self, started: Callable[[], object]) -> None:
        """Until cancelled. The edit or export in progress is then finished."""
        app = web.Application(middlewares=[self._guard])
        app.add_routes([web.get("/", self._page), web.get("/state", self._state)])
        app.add_routes([web.post("/edit", self._edit), web.post("/export", self._export)])
        app.on_response_prepare.append(self._add_headers)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.SockSite(runner, self.listener).start()
            started()
            self.worker.submit(self.session.warm_up)  # while the browser starts
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()
            self.worker.shutdown()

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        host = request.headers.get("Host")
        if host not in self.hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="regrow answers only its own page.")
        if self.tickets and _same(request.query.get("ticket", ""), self.tickets[0]):
            self.tickets.clear()
            raise web.HTTPFound(f"/?token={self.token}")
        given = request.query.get("token", "") if request.path == "/" else request.headers.get("X-Token", "")
        if not _same(given, self.token):
            raise web.HTTPForbidden(text="Open the address that regrow edit printed. It is new each time.")
        try:
            return await handler(request)
        except RegrowError as error:
            return web.json_response({"error": str(error)})

    async def _add_headers(self, _: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    async def _work(self, job: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self.worker, job)

    async def _page(self, _: web.Request) -> web.Response:
        def page() -> bytes:
            drawing = self.session.display.drawing
            scene = drawing.scene | self.session.shown()
            scene |= {"origin": drawing.room.origin.tolist(), "axes": drawing.room.axes.tolist()}  # for scripts
            scene |= {"title": self.title, "classes": CLASSES, "export": self.exporter.choices()}
            controls, style, *scripts = (asset(name, __package__) for name in ("editor.html", "editor.css", *SCRIPTS))
            return build_page(scene, controls, "\n".join(scripts), style, connect="'self'")

        return web.Response(body=await self._work(page), content_type="text/html", charset="utf-8")

    async def _state(self, _: web.Request) -> web.Response:
        return web.json_response(await self._work(self.session.shown))

    async def _edit(self, request: web.Request) -> web.Response:
        values = await _values(request)

        def edit() -> dict[str, Any]:
            if values.get("revision") != self.session.revision:
                return self.session.shown() | {"error": "another tab changed the scan first: look, and try again"}
            chosen = Command(self.session, values).run()
            return self.session.shown() | {"chosen": chosen}

        return web.json_response(await self._work(edit))

    async def _export(self, request: web.Request) -> web.Response:
        values = await _values(request)
        return web.json_response({"summary": await self._work(lambda: self.exporter.export(self.session, values))})


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


async def _values(request: web.Request) -> dict[str, Any]:
    try:
        values = await request.json()
    except ValueError:
        values = None
    if not isinstance(values, dict):
        raise web.HTTPBadRequest(text="The body must be a JSON object.")
    return values
