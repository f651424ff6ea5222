"""Reading a request's body within a limit."""

from fastapi import HTTPException, Request


async def read_body(request: Request, limit: int, what: str = "The request") -> bytes:
    refusal = HTTPException(413, f"{what} is over the limit of {limit / 10**6:g} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise refusal
    return bytes(body)
