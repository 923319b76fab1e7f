"""The page's addresses. Each browser makes up a key, and sees only the tabs and files of that key."""

import os
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from hf_mrc.app.tab import Tab
from hf_mrc.app.uploads import new_file
from hf_mrc.app.views import draw, draw_page

HOST = "127.0.0.1"
# The browser then runs no script but ours, and contacts no other host.
_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'"}


class Desk:
    """What one browser has open."""

    def __init__(self, tabs: list[Tab]) -> None:
        self.tabs = {tab.name: tab for tab in tabs}
        self._files: dict[str, Path] = {}

    def give_ticket(self, file: Path) -> str:
        """The browser names a file by its ticket, and never by a path."""
        self._files[ticket := uuid.uuid4().hex] = file
        return ticket

    def take_file(self, ticket: str) -> Path:
        if ticket not in self._files:
            raise HTTPException(404, "That file is gone.")
        return self._files.pop(ticket)

    def act(self, tab: Tab, name: str, typed: dict[str, str], arguments: dict[str, Any]) -> dict[str, Any]:
        if "dropped" in arguments:
            arguments["dropped"] = [*map(self.take_file, arguments["dropped"])]
        with tab.lock:
            tab.typed |= typed | tab.retyped
            file = tab.act(name, **arguments)
            retyped, tab.retyped = tab.retyped, {}
            return {
                "busy": tab.is_busy,  # Before drawing, so that the end of a task is always drawn.
                "parts": draw(tab),
                "typed": retyped,
                "failed": name != "look" and tab.problem is not None,
                "download": file and {"ticket": self.give_ticket(file), "name": str(file)},
            }


class Site:
    """`new_tabs` makes a browser's tabs. Dropped files are written below `folder`."""

    def __init__(self, new_tabs: Callable[[], list[Tab]], folder: Path) -> None:
        self._new_tabs, self._folder = new_tabs, folder
        self._desks: dict[str, Desk] = {}
        self.app = Starlette(
            routes=[
                Route("/", lambda _: HTMLResponse(draw_page(), headers=_POLICY)),
                Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
                Route("/files", self._upload, methods=["POST"]),
                Route("/files/{ticket}", self._download),
                Route("/{tab}/{action}", self._act, methods=["POST"]),
            ],
            middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])],
        )

    def close(self) -> None:
        for desk in self._desks.values():
            for tab in desk.tabs.values():
                tab.close()

    def _desk(self, request: Request) -> Desk:
        """The key is in a header, which no other site's page can make a browser send."""
        if not (key := request.headers.get("Desk")):
            raise HTTPException(403)
        if key not in self._desks:
            self._desks[key] = Desk(self._new_tabs())
        return self._desks[key]

    async def _upload(self, request: Request) -> Response:
        desk, name = self._desk(request), request.query_params.get("name") or "file"
        try:
            with open(file := new_file(self._folder, name), "wb") as stream:
                async for chunk in request.stream():
                    stream.write(chunk)
        except ClientDisconnect:
            raise HTTPException(400) from None
        except OSError as error:
            raise HTTPException(507, f"Cannot take {name}: {error.strerror}.") from None
        return JSONResponse(desk.give_ticket(file))

    async def _download(self, request: Request) -> Response:
        file = self._desk(request).take_file(request.path_params["ticket"])
        return FileResponse(
            os.fspath(file), headers={"Cache-Control": "no-store"}, background=BackgroundTask(file.unlink)
        )

    async def _act(self, request: Request) -> Response:
        desk, name = self._desk(request), request.path_params["action"]
        if not (tab := desk.tabs.get(request.path_params["tab"])):
            raise HTTPException(404)
        return JSONResponse(await run_in_threadpool(desk.act, tab, name, **await request.json()))
