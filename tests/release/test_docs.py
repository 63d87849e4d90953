"""The manual's examples run outside a clone, a page at a time, and its links hold.

Each page is followed in an empty folder, as a reader would follow it:

1. A block whose first line is a comment with only a path, such as `// proto/shop.proto`
   or `# pyproject.toml`, is saved there.
2. One `protosmith generate` command is run: the first in the paragraph that introduces
   the first such schema, or after it. It may stand in a block or in a sentence.
3. The `python` blocks run as one program. A `py` block is only shown.
"""

import os
import re
import shlex
import sys

import pytest

from ..support import ROOT
from .commands import run

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
FILE = re.compile(
    r"^```\w+\n((?://|#) ([\w/.]+\.\w+)\n.*?)^```", re.DOTALL | re.MULTILINE
)
COMMAND = re.compile(r"[\n`](protosmith generate[^`\n#]*)")


def examples(page):
    return EXAMPLE.findall(page.read_text("utf-8"))


def prepare(page, folder):
    """Saves the files that a page shows, and generates as it says."""
    text = page.read_text("utf-8")
    files = list(FILE.finditer(text))
    for file in files:
        (folder / file[2]).parent.mkdir(parents=True, exist_ok=True)
        (folder / file[2]).write_text(file[1], "utf-8")
    schemas = [file for file in files if file[2].endswith(".proto")]
    if schemas:
        introduction = text[: schemas[0].start()].rstrip().rfind("\n\n")
        command = COMMAND.search(text, introduction)
        assert command, "the page does not say how to generate from its schema"
        run(sys.executable, "-m", *shlex.split(command[1]), cwd=folder)


@pytest.mark.slow
@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_examples_run_outside_a_clone(page, tmp_path):
    prepare(page, tmp_path)
    (tmp_path / "page.py").write_text("\n".join(examples(page)), "utf-8")
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    outside = os.pathsep.join(p for p in paths if os.path.abspath(p) != str(ROOT))
    env = os.environ | {"PYTHONPATH": outside}
    run(sys.executable, "page.py", cwd=tmp_path, **env)


@pytest.mark.once
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_example_imports_from_the_clone(page):
    ours = r"^ *(?:from|import) (?:generated\.tensorflow|examples|tests|benchmarks)\b.*"
    assert re.findall(ours, page.read_text("utf-8"), re.MULTILINE) == []


@pytest.mark.once
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.once
def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [
        p.name for p in ROOT.glob("docs/*.md") if f"(docs/{p.name})" not in readme
    ] == []


@pytest.mark.once
@pytest.mark.neighbours
def test_the_api_reference_has_every_public_module():
    from .test_public_names import MODULES

    listed = (ROOT / "docs/api.md").read_text("utf-8").split()
    assert [m.__name__ for m in MODULES if m.__name__ not in listed] == []
