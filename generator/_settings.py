"""Where cli/data/schema.py still finds the settings."""

from protosmith._cli.settings import read_settings

__all__ = ["read_settings"]
