"""What the page can ask for: the functions of a session by their names, a file to open, and files to take away."""

import asyncio
import json
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import ConfigDict, ValidationError, validate_call
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pumice import InputError
from pumice.session import ACTIONS, QUESTIONS, Arriving, Export, Session, export, message_of, overview

_FUNCTIONS = {function.__name__: function for function in (*QUESTIONS, *ACTIONS)}
_PATIENCE = 60  # seconds for the next part of a file


class Desk:
    """The one session that is open, and the exports that wait to be fetched."""

    def __init__(self, session: Session | None, folder: str | None, exports: Path, **reading: Any) -> None:
        self.session, self.opened = session, 0
        self._given = {} if session else {"folder": folder, **reading}  # the command's options are for the first file
        self._exports = exports
        self.waiting: dict[str, Path] = {}
        self._lock = threading.Lock()

    def overview(self) -> dict[str, Any]:
        return {"opened": self.opened, **(overview(self.session) if self.session else {})}

    def call(self, name: str, body: bytes, seen: str | None) -> object:
        """An action says which table the user has `seen`, so that a second tab cannot act on a stale one."""
        if name == "overview":
            return self.overview()
        if not (session := self.session):
            raise InputError("No file is open.")
        arguments = json.loads(body or "{}")
        if name == "export" and arguments["what"] in get_args(Export):
            folder = Path(tempfile.mkdtemp(dir=self._exports))
            self.waiting[folder.name] = export(session, arguments["what"], folder)
            return f"exports/{folder.name}"
        if name not in _FUNCTIONS:
            raise InputError(f"The workbench has no function {name}.")
        if _FUNCTIONS[name] not in ACTIONS:
            return _checked(name)(session, **arguments)
        with session.lock:
            if seen != f"{self.opened}.{session.state.revision if session.state else 0}":
                raise InputError("The table was changed in another tab, and nothing was done. Look at it again.")
            _checked(name)(session, **arguments)
            return self.overview()

    def open(self, file: Arriving) -> object:
        with self._lock:
            if self.session:
                self.session.close()  # first, since the new file may be the same one
            self.session, self.opened, self._given = Session(file, **self._given), self.opened + 1, {}
            file.ended.wait()
            return self.overview()

    def close(self) -> None:
        if self.session:
            self.session.close()


@cache
def _checked(name: str) -> Callable[..., object]:
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(_FUNCTIONS[name])


def _blocks(request: Request) -> Iterator[bytes]:
    """A request's body, for another thread to read."""
    chunks, loop = request.stream(), asyncio.get_running_loop()

    async def following() -> bytes:
        try:
            return await anext(chunks, b"")
        except ClientDisconnect, asyncio.CancelledError:
            raise InputError("The file did not arrive whole. Open it again.") from None

    return iter(lambda: asyncio.run_coroutine_threadsafe(following(), loop).result(_PATIENCE), b"")


def _answer(work: Callable[..., object], *arguments: object) -> Response:
    try:
        return JSONResponse(work(*arguments))
    except ValidationError as error:
        return JSONResponse({"error": f"The request is wrong: {error.errors()[0]['msg']}."}, 400)
    except BaseException as error:  # a panic in Polars is not an Exception
        message, status = message_of(error)
        return JSONResponse({"error": message}, 400 if status == 2 else 500)


def application(desk: Desk, token: str) -> Starlette:
    async def call(request: Request) -> Response:
        arguments = request.path_params["name"], await request.body(), request.headers.get("x-seen")
        return await run_in_threadpool(_answer, desk.call, *arguments)

    async def upload(request: Request) -> Response:
        file = Arriving(request.query_params.get("name", ""), _blocks(request))
        return await run_in_threadpool(_answer, desk.open, file)

    async def download(request: Request) -> Response:
        if not (path := desk.waiting.pop(request.path_params["key"], None)):
            return Response("Export it again.", 404)
        removal = BackgroundTask(shutil.rmtree, path.parent)
        return FileResponse(path, filename=path.name, media_type="application/octet-stream", background=removal)

    routes = [
        Route("/api/{name}", call, methods=["POST"]),
        Route("/file", upload, methods=["PUT"]),
        Route("/exports/{key}", download),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)])
