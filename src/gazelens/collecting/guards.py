"""What a request must pass before it reaches the database."""

import re
import threading
import time
from collections import Counter
from typing import Annotated, TypeVar

import msgspec
from fastapi import Depends, Request
from starlette.requests import ClientDisconnect

from gazelens.collecting.refusal import Refusal
from gazelens.collecting.uploads import MAX_BYTES

_BEARER = re.compile(r"Bearer ([\w-]{32,128})", re.ASCII)

T = TypeVar("T")


class RateLimit:
    """At most so many requests for each key, in each window of a minute."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._window_start = 0.0
        self._counts: Counter[object] = Counter()
        self._lock = threading.Lock()

    def count_request(self, key: object = None) -> None:
        """Count a request, and refuse it if it is over the limit."""
        with self._lock:
            now = time.monotonic()
            if now - self._window_start >= 60:
                self._window_start = now
                self._counts.clear()
            self._counts[key] += 1
            if self._counts[key] > self._per_minute:
                raise Refusal(429, "offline", f"The limit is {self._per_minute} requests a minute.")


def token_of(request: Request) -> str:
    if match := _BEARER.fullmatch(request.headers.get("authorization", "")):
        return match[1]
    raise Refusal(401, "unknown", "The request has no token, or a malformed one.")


async def body_of(request: Request) -> bytes:
    """Reading stops at the limit, whatever length the request declares."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BYTES:
                raise Refusal(413, "failed", f"The upload is over {MAX_BYTES // 2**20} MiB.")
    except ClientDisconnect as error:
        raise Refusal(400, "offline", "The upload was interrupted.") from error
    return bytes(body)


def decoded(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(422, "failed", f"The upload is malformed: {str(error)[:200]}.") from error


Body = Annotated[bytes, Depends(body_of)]
Token = Annotated[str, Depends(token_of)]
