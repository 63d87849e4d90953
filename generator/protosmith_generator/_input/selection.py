"""`only` and `exclude`: which of the sources' files are asked for."""

import fnmatch
import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from protosmith import Error
from protosmith._for_generator import suggestion

from .._model import as_prefix, has_prefix


@dataclass(frozen=True)
class Selection:
    only: Sequence[str] = ()
    exclude: Sequence[str] = ()

    def __bool__(self) -> bool:
        return bool(self.only or self.exclude)

    def takes(self, name: str) -> bool:
        if self.only and not any(has_prefix(name, as_prefix(p)) for p in self.only):
            return False
        # `**/` also stands for no folder at all.
        globs = [as_prefix(glob) for glob in self.exclude]
        globs += [glob.replace("**/", "") for glob in globs]
        pairs = itertools.product(prefixes_of(name), globs)
        return not any(itertools.starmap(fnmatch.fnmatchcase, pairs))

    def check(self, names: Collection[str], has_others: bool = False) -> None:
        """A mistyped selection must not empty the output folder."""
        for given in self.only:
            if not any(has_prefix(name, as_prefix(given)) for name in names):
                raise Error(f"--only {given} {matches_nothing(given, names)}")
        if not has_others and not any(map(self.takes, names)):
            raise Error("--exclude leaves no file to generate")


def prefixes_of(name: str) -> Iterator[str]:
    """`a/b.proto` as `a` and `a/b.proto`."""
    return itertools.accumulate(name.split("/"), "{}/{}".format)


def matches_nothing(prefix: str, names: Collection[str]) -> str:
    known = sorted({p for n in names for p in prefixes_of(n)})
    # The folders above it may have been left out.
    longer = [path for path in known if path.endswith(f"/{as_prefix(prefix)}")]
    near = f"; did you mean {longer[0]!r}?" if longer else suggestion(prefix, known)
    example = f"; files are named as imports spell them, such as {min(names)}"
    return f"matches no file{near or example}"
