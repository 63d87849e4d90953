"""Hooks that tell PyInstaller where a module is."""
