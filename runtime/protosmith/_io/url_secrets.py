"""Keeping a URL's password, token or signature out of names and errors."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

_ACCOUNT = re.compile(r"""(?xi)
    # A password may hold a slash, but what follows a port is a path.
    (?<=://) [^/:\s\[]* : (?! \d*(?:/|$) | : ) [^@]* (?: @[^/@]* )* @
    | (?: (?<=http://) | (?<=https://) ) [^/?\s]* @
    # Elsewhere a host must follow, as `memory://train@4` has none. Azure's is a container.
    | (?<=://) (?<!abfs://) (?<!abfss://) [^/?\s:]* @ (?= [^/@:]+ (?:/|:\d) )
    """)
# In other schemes than HTTP, a question mark that no `key=` follows is a wildcard.
QUERY = re.compile(r"(?s)\?[\w.%~+&\[\]-]+=.*")
_WEB_QUERY = re.compile(r"(?is)(https?://[^?#]*)([?#].*)")
_QUOTED_URL = re.compile(r"""[\w+.-]+://[^\s'"]+""")
_SECRET_OPTION = re.compile(r"(?i)pass|secret|token|key|credential|auth|connection_str")


def without_secrets(url: str) -> str:
    return _split(url)[0]


def _split(url: str) -> tuple[str, list[str]]:
    """What may be shown, and the accounts and queries that may not."""
    hidden = _ACCOUNT.findall(url)
    links = re.split(r"::(?=[\w+.-]+(?:://|::))", _ACCOUNT.sub("", url))
    for index, link in enumerate(links):
        if web := _WEB_QUERY.search(link):
            start = web.start(2)
        else:
            start = query.start() if (query := QUERY.search(link)) else len(link)
        links[index] = link[:start]
        hidden += filter(None, [link[start:]])
    return "::".join(links), hidden


def _secret_options(options: Mapping[str, Any]) -> Iterator[str]:
    for key, value in options.items():
        if isinstance(value, Mapping):
            yield from _secret_options(value)
        elif isinstance(value, str) and _SECRET_OPTION.search(str(key)):
            yield value


def scrubbed(text: str, url: str, options: Mapping[str, Any]) -> str:
    """A client's own words, which may quote the URL, a part of it or a redirect."""
    secrets = set(_secret_options(options))
    for hidden in _split(url)[1]:
        text = text.replace(hidden, "")
        if hidden.endswith("@"):
            secrets.update(re.split(r"[:/?#@]", hidden))
        else:
            secrets.update(pair.split("=", 1)[-1] for pair in hidden[1:].split("&"))
    text = _QUOTED_URL.sub(lambda found: without_secrets(found[0]), text)
    forms = {form for s in secrets if s for form in (s, unquote(s), quote(s, safe=""))}
    for form in sorted(forms, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(form)}(?![^\W_])", "***", text)
    return text
