"""Telling a POST that another site's page made a browser send, unasked."""

from __future__ import annotations

from connectrpc.request import Headers

# What a form, a link's ping or a plain `fetch` can send without a preflight.
_SIMPLE_TYPES = {
    "",
    "text/plain",
    "text/ping",
    "application/x-www-form-urlencoded",
    "multipart/form-data",
}
# Only a script sets these, and each needs a preflight. A proxy may add any other:
# many turn the user's cookie into a bearer token, or add an API key or a deadline.
_OF_SCRIPTS = (
    "x-requested-with",
    "x-csrf-token",
    "x-xsrf-token",
    "connect-protocol-version",
    "connect-timeout-ms",
)


def is_forged(headers: Headers) -> bool:
    """Such a POST carries the user's cookies, and CORS only hides its response."""
    return _is_from_elsewhere(headers) and not _needed_preflight(headers)


def _is_from_elsewhere(headers: Headers) -> bool:
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    # Browsers send that header only to HTTPS and to localhost.
    if "origin" not in headers:
        return False
    host = headers["origin"].partition("://")[2].lower()
    return not host or host != headers.get("host", "").lower()


def _needed_preflight(headers: Headers) -> bool:
    if headers.get("sec-fetch-mode") in ("navigate", "no-cors"):
        return False
    kind = headers.get("content-type", "").partition(";")[0].partition(",")[0]
    if kind.strip().lower() not in _SIMPLE_TYPES:
        return True
    return any(name in headers for name in _OF_SCRIPTS)
