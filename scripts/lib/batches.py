"""Joins C++ files into one translation unit, so that clang-tidy goes through their headers once.

The files are joined as text, not included, because several checks look only at the main file. Their anonymous
namespaces then become one. A private name that means something in another file gets a number, and where that is not
safe the two files stay apart. Names are found by their place in clang-format's layout. One that is missed costs
time, when its batch does not compile.
"""

import functools
import os
import re
from collections.abc import Iterable
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*"([^"]+)"', re.MULTILINE)
INCLUDE_FOLDERS = (Path("src"), Path("tests"), Path("tests/unit"))

ANONYMOUS_NAMESPACE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
TEMPLATE_ARGUMENTS = re.compile(r"<[^<>\n]*>")
DECLARATION = re.compile(r"^(?!namespace )[\w\[][\w:\[\]*& ]*?[ *&](\w+)(?:[({;\[]| [={:]| final)", re.MULTILINE)
ENTRY_POINT = re.compile(r"\bint (main|LLVMFuzzer\w+)\(")
MACRO_CHANGE = re.compile(r"^\s*#\s*(define|undef|pragma)\b", re.MULTILINE)
BORROWED_NAME = re.compile(r"^(?:using (?!namespace )[\w:]*::|namespace (?=\w+ =))(\w+)[; ].*", re.MULTILINE)
NOT_CODE = re.compile(r"""//.*|/\*.*?\*/|R"(\w*)\((?s:.*?)\)\1"|"(?:\\.|[^"\\\n])*"|'\\?.'""")
NAMESPACE = re.compile(r"^namespace ([\w:]+) \{", re.MULTILINE)
WORD = re.compile(r"\w+")
QUALIFIED_WORD = re.compile(r"(?:\.|->|::)(\w+)")

# readability-duplicate-include forgets the includes so far when any macro changes.
SEPARATOR = "\n#undef MUSTER_NEXT_FILE\n"


@functools.cache
def direct_includes(path: Path) -> list[Path]:
    names = INCLUDE.findall(path.read_text())
    candidates = (folder / name for name in names for folder in (path.parent, *INCLUDE_FOLDERS))
    return [Path(os.path.normpath(candidate)) for candidate in candidates if candidate.is_file()]


def with_includes(path: Path) -> set[Path]:
    found, unread = {path}, [path]
    while unread:
        new = set(direct_includes(unread.pop())) - found
        found |= new
        unread += new
    return found


def names_declared_in(code: str) -> set[str]:
    while (simpler := TEMPLATE_ARGUMENTS.sub("", code)) != code:
        code = simpler
    return set(DECLARATION.findall(code))


class Outline:
    """What one file declares and mentions."""

    def __init__(self, path: Path) -> None:
        self.code = NOT_CODE.sub("", path.read_text())
        self.namespace = "".join(NAMESPACE.findall(self.code)[:1]) + "::"
        self.names = names_declared_in(self.code) | set(BORROWED_NAME.findall(self.code))
        self.words = set(WORD.findall(self.code))


outline_of = functools.cache(Outline)


def may_borrow_in_vain(code: str) -> bool:
    """Whether a using-declaration or namespace alias may be unused, which a use in a later file would hide."""
    rest = QUALIFIED_WORD.sub("", BORROWED_NAME.sub("", code))
    return not set(BORROWED_NAME.findall(code)) <= set(WORD.findall(rest))


class Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = path.read_text()
        self.files = with_includes(path)
        self.outline = outline_of(path)
        headers = [outline_of(file) for file in self.files - {path}]
        outlines = [self.outline, *headers]
        code = self.outline.code
        self.must_be_alone = path.suffix != ".cpp" or bool(MACRO_CHANGE.search(code)) or may_borrow_in_vain(code)
        self.declarations = {(outline.namespace, name) for outline in outlines for name in outline.names}
        self.names = {name for _, name in self.declarations}

        private = names_declared_in(NOT_CODE.sub("", "\n".join(ANONYMOUS_NAMESPACE.findall(self.text))))
        # A number would make a name that ends in an underscore pass the naming check.
        self.renamable = {name for name in private if not name.endswith("_")}
        self.renamable.difference_update(QUALIFIED_WORD.findall(code), *(header.words for header in headers))
        self.fixed_private = {(self.outline.namespace, name) for name in private - self.renamable}
        self.entry_points = set(ENTRY_POINT.findall(code))

    def disturbs(self, other: "Source") -> bool:
        if self.must_be_alone or self.entry_points & other.entry_points:
            return True
        if any(name not in other.renamable for _, name in self.fixed_private & other.declarations):
            return True
        # A name in an inner namespace, such as admin::join, hides the one outside it.
        at_risk = (other.names & other.outline.words) - other.renamable - self.renamable
        new = self.declarations - other.declarations
        return any(name in at_risk and other.outline.namespace.startswith(inner) for inner, name in new)

    def can_join(self, other: "Source") -> bool:
        return not self.disturbs(other) and not other.disturbs(self)

    def text_among(self, others: Iterable["Source"], number: int) -> str:
        shared = {name for other in others for name in self.renamable & other.names}

        def numbered(word: re.Match[str]) -> str:
            return f"{word[0]}{number}" if word[0] in shared else word[0]

        def moved(line: str) -> str:
            if (include := INCLUDE.match(line)) and (neighbour := self.path.parent / include[1]).is_file():
                return line.replace(include[1], str(neighbour.absolute()), 1)
            return line if line.startswith("#include") else WORD.sub(numbered, line)

        return "\n".join(map(moved, self.text.split("\n")))


class Batch:
    def __init__(self, sources: Iterable[Source]) -> None:
        self.sources = list(sources)

    def text(self) -> str:
        everyone = set(self.sources)
        return SEPARATOR.join(source.text_among(everyone - {source}, n) for n, source in enumerate(self.sources))

    def source_at(self, line: int) -> Source:
        for source in self.sources:
            line -= (source.text + SEPARATOR).count("\n")
            if line <= 0:
                break
        return source


def batches_of(paths: Iterable[Path], most_files: int) -> list[Batch]:
    """Neighbours include the same headers, so each file goes to the first batch that can take it, in path order."""
    groups: list[list[Source]] = []
    for source in map(Source, sorted(paths)):
        for group in groups:
            if len(group) < most_files and all(map(source.can_join, group)):
                group.append(source)
                break
        else:
            groups.append([source])
    return [Batch(group) for group in groups]
