"""A bound on how much of a server's response is read. The providers' clients would hold any amount in memory."""

from collections.abc import AsyncIterator
from typing import Any

LARGEST_MB = 8


class TooLarge(BaseException):
    """Not an `Exception`, which a client would take for a lost connection and the study would wait out."""


def limit_bodies(model: Any) -> None:
    """For the providers that use OpenAI's or Anthropic's client, or one made like them."""
    http = getattr(getattr(model, "client", None), "_client", None)
    getattr(http, "event_hooks", {}).get("response", []).append(_limit)


async def _limit(response: Any) -> None:
    chunks = response.aiter_bytes  # after any decompression

    async def limited(*args: Any, **options: Any) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in chunks(*args, **options):
            size += len(chunk)
            if size > LARGEST_MB * 2**20:
                raise TooLarge
            yield chunk

    response.aiter_bytes = limited
