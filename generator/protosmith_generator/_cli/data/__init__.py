"""The commands that work on data files: `convert` and `inspect`."""
