"""Checks on every request, before it reaches a route."""

import asyncio
import ipaddress
import socket
from urllib.parse import urlsplit

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from groundling.web.bodies import MAX_BODY_BYTES, MAX_BODY_VALUES

_TOO_LARGE = f"a request may have at most {MAX_BODY_BYTES // 2**20} MiB; scale the picture down"
_TOO_MANY = f"a request may have at most {MAX_BODY_VALUES:,} values; send fewer or shorter fields"
_SMALL_BODY_BYTES = 2**18
_LARGE_BODIES_AT_ONCE = 2
_REPLY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # Another model or dataset may be served at this address tomorrow.
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    return host.lower() == "localhost" or (
        _is_address(host) and ipaddress.ip_address(host).is_loopback
    )


def host_allowed(header: str, listening_on: str) -> bool:
    """Whether a Host header names this server.

    Any other name may be a web site's, pointed at this machine to read its replies.
    """
    try:
        name = urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return False
    if is_loopback(listening_on):
        return is_loopback(name)
    own_names = ("localhost", listening_on.lower(), socket.gethostname().lower())
    return _is_address(name) or name in own_names


class Guard:
    def __init__(self, app: ASGIApp, host: str) -> None:
        self.app = app
        self.host = host
        self._large_bodies = asyncio.Semaphore(_LARGE_BODIES_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received, values, is_large = 0, 0, False

        async def limited_receive() -> Message:
            # A chunked body declares no length.
            nonlocal received, values, is_large
            message = await receive()
            received += len(chunk := message.get("body", b""))
            # Once parsed, a short value takes dozens of times the room of its JSON.
            values += sum(map(chunk.count, (b",", b"[", b"{")))
            if values > MAX_BODY_VALUES:
                raise HTTPException(413, _TOO_MANY)
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            if received > _SMALL_BODY_BYTES and not is_large:
                # Until its turn, the rest of the body stays with the sender.
                is_large = await self._large_bodies.acquire()
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_REPLY_HEADERS)
            await send(message)

        responder = self._refusal(Headers(scope=scope)) or self.app
        try:
            await responder(scope, limited_receive, send_with_headers)
        finally:
            if is_large:
                self._large_bodies.release()

    def _refusal(self, headers: Headers) -> JSONResponse | None:
        host, length = headers.get("host", ""), headers.get("content-length", "")
        if not host_allowed(host, self.host):
            detail = "the Host header does not name this server; use the address that it printed"
            return JSONResponse({"detail": detail}, 400)
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            return JSONResponse({"detail": "pages from other sites may not call this server"}, 403)
        if length.isdecimal() and int(length) > MAX_BODY_BYTES:
            return JSONResponse({"detail": _TOO_LARGE}, 413)
        return None


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
