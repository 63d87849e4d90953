"""`protosmith migrate`: moves Python code from Google's classes to generated ones.

`flow` works out what each expression may be, and `rewrite` changes or marks it.
"""

from .run import Migration, Outcome, migrate

__all__ = ["Migration", "Outcome", "migrate"]
