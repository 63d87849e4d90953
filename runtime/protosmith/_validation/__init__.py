"""Running protovalidate on our messages. It needs the validation extra."""

from .._core import needs_extra

with needs_extra("validation", "protosmith.validation"):
    from .findings import Violation, as_detail, findings, summary
    from .requests import request_findings
    from .search import RuleError, checker, every_violation

__all__ = [
    "RuleError",
    "Violation",
    "as_detail",
    "checker",
    "every_violation",
    "findings",
    "request_findings",
    "summary",
]
