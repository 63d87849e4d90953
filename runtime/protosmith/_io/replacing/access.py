"""Giving a new file the owner, group and permissions of the one that it replaces."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import sys
from collections.abc import Callable
from typing import Any


def keep_owner(old: Any, new: Any, chown: Callable[[int, int], object]) -> None:
    """`old` and `new` are as from `os.stat`, and `chown` changes the new file.

    Only root can give a file away. Anyone else becomes its owner, but only where that
    changes nobody's access.
    """
    if (old.st_uid, old.st_gid) == (new.st_uid, new.st_gid):
        return
    with contextlib.suppress(OSError):
        chown(old.st_uid, old.st_gid)
        return
    has_group = old.st_gid == new.st_gid
    if not has_group:
        with contextlib.suppress(OSError):
            chown(new.st_uid, old.st_gid)
            has_group = True
    owner, group, others = (old.st_mode >> shift & 0o6 for shift in (6, 3, 0))
    if (not has_group and group != others) or (
        old.st_uid != new.st_uid and owner & ~group
    ):
        raise PermissionError(
            errno.EPERM,
            "A new file cannot be given the owner and group of this one; "
            "write as its owner, or remove it first",
        )


def keep_permissions(path: str, old: os.stat_result, new: str) -> None:
    """The mode, and the extended attributes, among which Linux keeps access lists."""
    # Some file systems have neither, and some attributes are the system's to set.
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            # One that the folder passed on, which the old file may have been rid of.
            os.removexattr(new, "system.posix_acl_access")
        with contextlib.suppress(OSError):
            for name in os.listxattr(path):
                if name.startswith(("user.", "system.", "security.selinux")):
                    with contextlib.suppress(OSError):
                        os.setxattr(new, name, os.getxattr(path, name))
    with contextlib.suppress(OSError):
        os.chmod(new, stat.S_IMODE(old.st_mode))
