"""Paths to fields: their spellings, and the one `Path` that a schema makes of them."""
