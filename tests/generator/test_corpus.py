"""Every real schema tree of the corpus."""

import pytest

from ..support import CORPUS
from . import helpers
from .helpers import PROTOC, generate, run, schema_names, tree, write

pytestmark = [pytest.mark.slow, pytest.mark.once]

ROOTS = sorted(path.name for path in CORPUS.glob("schemas/*")) or ["no-corpus"]
LARGEST = {"envoy", "googleapis", "googleapis-compute"}


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.exhaustive] * (n in LARGEST)) for n in ROOTS],
)
def test_a_root_is_formatted_importable_and_the_same_from_a_set(corpus, name):
    root = corpus / "schemas" / name
    generate(root, "--out", "app/gen")
    helpers.assert_black_leaves("app/gen")
    helpers.import_each_first("app")
    flags = ["--include_imports", "--include_source_info", "--retain_options"]
    run(*PROTOC, f"-I{root}", "-oset.pb", *flags, *schema_names(root))
    generate("set.pb", "--out", "from_set")
    assert tree("from_set") == tree("app/gen")


@pytest.mark.exhaustive
def test_every_root_passes_the_checkers(corpus):
    for index, name in enumerate(ROOTS):
        generate(corpus / "schemas" / name, "--out", f"app/gen{index}")
    write("app", {"__init__.py": ""})
    assert helpers.mypy("app") == []
    assert helpers.pyright("app") == []
