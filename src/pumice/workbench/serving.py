"""`ui`: listen on this machine only, print the address, and serve until interrupted."""

import mimetypes
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import uvicorn

from pumice import InputError
from pumice.session import Session, scratch_folder
from pumice.workbench.api import Desk, application
from pumice.workbench.guard import guarded


def ui(
    data: str | Sequence[str] | None = None,
    output: str | None = None,
    *,
    port: int = 0,
    browser: bool = True,
    **reading: Any,
) -> None:
    """Serve the workbench for an input or a run folder, or for a file that is yet to be chosen."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Give another --port, or none.") from error
    with listener, scratch_folder() as private:
        desk = Desk(Session(data, output, **reading) if data else None, output, private, **reading)
        token = secrets.token_hex(24)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"
        print(address, flush=True)
        print("The workbench is at that address. Ctrl-C stops it.", file=sys.stderr)
        if browser:
            # Other users can see a browser's command line, so it gets a private file and not the token.
            (door := private / "open.html").write_text(f'<meta http-equiv="refresh" content="0;url={address}">')
            threading.Thread(target=webbrowser.open, args=[door.as_uri()], daemon=True).start()
        mimetypes.add_type("text/javascript", ".js")  # the registry of Windows may say otherwise
        app = guarded(application(desk, token), token)
        config = uvicorn.Config(
            app, ws="none", lifespan="off", proxy_headers=False, log_level="error", timeout_graceful_shutdown=3
        )
        try:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])
        finally:
            desk.close()
        if desk.session and desk.session.folder and desk.session.folder.exists:
            print(f"Your work is in {desk.session.folder.path}.", file=sys.stderr)
