"""A tab's icon as a data URL, so that showing it makes no request from the notebook's own page."""

import base64
import mimetypes
from urllib.parse import urljoin

from playwright.async_api import CDPSession

from opnb.core.text import data_url
from opnb.surfaces.browser.address import origin_of

_MAX_BYTES = 100_000


async def load_favicon(cdp: CDPSession, page_url: str, icon_url: str) -> str:
    """The icon that a page links to, or else its site's own. Empty if there is none, or it is too large."""
    if icon_url.startswith("data:image/"):
        return icon_url if len(icon_url) <= _MAX_BYTES else ""
    url = icon_url or (urljoin(page_url, "/favicon.ico") if origin_of(page_url) else "")
    if not origin_of(url):
        return ""
    frame_id = (await cdp.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
    options = {"disableCache": False, "includeCredentials": origin_of(url) == origin_of(page_url)}
    reply = await cdp.send(
        "Network.loadNetworkResource", {"frameId": frame_id, "url": url, "options": options}
    )
    resource = reply["resource"]
    if "stream" not in resource:
        return ""
    try:
        chunk = await cdp.send("IO.read", {"handle": resource["stream"], "size": _MAX_BYTES})
    finally:
        await cdp.send("IO.close", {"handle": resource["stream"]})
    data = base64.b64decode(chunk["data"]) if chunk.get("base64Encoded") else chunk["data"].encode()
    headers = {name.lower(): value for name, value in resource.get("headers", {}).items()}
    kind = headers.get("content-type", "").partition(";")[0].strip().lower()
    known = kind == "image/x-icon" or (kind.startswith("image/") and mimetypes.guess_extension(kind))
    return data_url(data, kind) if resource["success"] and known and 0 < len(data) < _MAX_BYTES else ""
