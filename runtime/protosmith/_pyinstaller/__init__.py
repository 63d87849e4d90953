"""PyInstaller's hooks. It finds this folder by an entry point, and each hook by its name."""


def hook_folders() -> list[str]:
    return list(__path__)
