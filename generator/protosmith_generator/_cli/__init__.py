"""The commands. All printing and all use of click is here."""
