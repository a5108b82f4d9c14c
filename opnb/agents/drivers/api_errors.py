"""What a failed request to a model's API means for the turn."""

import re

from pydantic_ai import exceptions
from pydantic_ai.capabilities import TRANSIENT_MODEL_ERRORS
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError

from opnb.agents.drivers.driver import CONTEXT_FULL, DriverError, SessionLost, TransientError

_LONGEST_QUOTE = 500
_RETRIES_IF_NEVER_REACHED = 2
_REFUSALS = (400, 404, 413, 415, 422, 500, 501)
"""The statuses that servers refuse an image with. llama.cpp and Ollama use 500, and OpenRouter 404."""
_IMAGE = r"(image|vision|multi-?modal)"
_TEXT_ONLY = re.compile(
    rf"(not|n't|cannot) (support|accept|take)s? (\w+ )?{_IMAGE}(?!\w* (format|type|size|larger))"
    rf"|{_IMAGE}\w*( (inputs?|content|modality))* (is |are )?((not |only |un)supported|not enabled)"
    rf"|not an? {_IMAGE}|(required for|that support) image input|at most 0 image|text-only"
    r"|unknown variant .image_url",
    re.IGNORECASE,
)


def is_about_images(error: ModelAPIError) -> bool:
    return getattr(error, "status_code", 0) in _REFUSALS and bool(re.search(_IMAGE, _said(error), re.I))


def says_text_only(error: ModelAPIError) -> bool:
    """Whether the model takes no image at all, as against one that is too large, or too many."""
    return is_about_images(error) and bool(_TEXT_ONLY.search(_said(error)))


def translated(error: ModelAPIError, *, reached: bool) -> DriverError:
    """`reached` is whether the server has answered before. If it has not, its address is probably wrong."""
    http = error if isinstance(error, ModelHTTPError) else None
    what = f"answered HTTP {http.status_code}" if http else "failed"
    message = f"{error.model_name} {what}: {_said(error)[:_LONGEST_QUOTE].rstrip('.')}."
    if (
        isinstance(error, exceptions.ModelContextWindowExceededError)
        or CONTEXT_FULL.search(_said(error))
        or (http and http.status_code == 413)
    ):
        return SessionLost(message)
    if isinstance(error, exceptions.ModelAuthenticationError):
        return DriverError(f"{message} Check the key.")
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return DriverError(f"{message} Check the account's credit and quota.")
    if isinstance(error, exceptions.ModelConnectionError) and error.phase == "connect" and not reached:
        return TransientError(f"{message} Check that its server is up.", retries=_RETRIES_IF_NEVER_REACHED)
    # An error inside a stream may have no status. The request was accepted, so it is the server's.
    transient = isinstance(error, TRANSIENT_MODEL_ERRORS) or (error.in_stream and not http)
    if transient and not (http and http.provider_retry_hint is False):
        return TransientError(message, error.retry_after)
    return DriverError(message)


def _said(error: ModelAPIError) -> str:
    """The provider's own message, out of the JSON that each wraps it in."""
    body = error.body
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = body["message"] if isinstance(body.get("message"), str) else inner
    return str(body or error)
