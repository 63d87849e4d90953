"""Where the templates and this distribution's own runtime are, installed or in a checkout."""

import re
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parent

if (_PACKAGE / "templates").is_dir():
    TEMPLATES = _PACKAGE / "templates"
    _RUNTIME = _PACKAGE.parent / "protosmith_bundled"
else:
    TEMPLATES = _PACKAGE.parent.parent / "templates"
    _RUNTIME = _PACKAGE.parent.parent / "runtime"


def add_runtime_to_path() -> None:
    """Do the work of the .pth file, which `pip install --target` and Bazel skip."""
    if str(_RUNTIME) not in sys.path and _RUNTIME.is_dir():
        sys.path.append(str(_RUNTIME))


def require_own_version() -> None:
    """The generator uses the runtime's private names, which any release may change."""
    add_runtime_to_path()
    import protosmith

    own = _RUNTIME / "protosmith/__init__.py"
    if not own.is_file():
        # A frozen program has one runtime, and no source.
        return
    [wanted] = re.findall(r'^__version__ = "(.+)"', own.read_text("utf-8"), re.M)
    found = getattr(protosmith, "__version__", None)
    if found is None:
        raise ImportError(
            f"{protosmith.__file__} hides the protosmith package. Rename it."
        )
    if found != wanted:
        raise ImportError(
            f"protosmith {wanted} cannot run on protosmith-runtime {found}, which is in "
            f"{protosmith.__path__[0]}. Install both from one commit, or run the "
            "command in an environment of its own, with uvx or pipx."
        )
