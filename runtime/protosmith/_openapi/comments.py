"""What a public document shows of a schema's comments."""

from __future__ import annotations

import inspect
import re

# AIP-192's mark for text that is left out of public documentation.
_INTERNAL = re.compile(r"\s*\(--.*?--\)", re.DOTALL)


def comment_of(docstring: str | None) -> str:
    """A docstring's public comment, without the mark of deprecation that follows it."""
    paragraphs = (
        _INTERNAL.sub("", inspect.cleandoc(docstring or "")).strip().split("\n\n")
    )
    return "\n\n".join(part for part in paragraphs if part != "Deprecated.")
