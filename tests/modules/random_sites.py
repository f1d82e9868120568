"""Random trees of modulefiles, and random commands for them. The same seed gives the same ones."""

from dataclasses import dataclass
from random import Random

LIBRARIES = ["a", "b", "c", "d", "e", "f"]  # Each may need only earlier ones, so there are no cycles.
COMPILERS = ["gcc", "intel"]
BUILT = ["mpi", "fft"]  # In each compiler's folder.
VERSIONS = ["1.2", "1.10", "2.0", "2.1.1", "3.0rc1"]
FOLDERS = ["/shared/1", "/shared/2", "/shared/3"]

# How each language writes a statement.
STATEMENTS = {
    "setenv": ('setenv("{}", "{}")', "setenv {} {}"),
    "pushenv": ('pushenv("{}", "{}")', "pushenv {} {}"),
    "prepend": ('prepend_path("{}", "{}")', "prepend-path {} {}"),
    "append": ('append_path("{}", "{}")', "append-path {} {}"),
    "load": ('load("{}")', "module load {}"),
    "guarded": ('if not isloaded("{0}") then load("{0}") end', "if {{![is-loaded {0}]}} {{ module load {0} }}"),
    "always": ('always_load("{}")', "always-load {}"),
    "depends": ('depends_on("{}")', "depends-on {}"),
    "prereq": ('prereq("{}")', "prereq {}"),
    "conflict": ('conflict("{}")', "conflict {}"),
    "family": ('family("{}")', "family {}"),
    "sticky": ('add_property("lmod", "sticky")', "add-property lmod sticky"),
    "extend": (
        'prepend_path("MODULEPATH", pathJoin(os.getenv("TREES"), "own/{}"))',
        "prepend-path MODULEPATH $env(TREES)/own/{}",
    ),
}
RELATIONS = ["depends"] * 5 + ["guarded"] * 3 + ["load", "always", "prereq", "conflict"]


@dataclass(frozen=True)
class Scenario:
    files: dict[str, list[str]]  # MODULEPATH starts as core/; more/ is for `module use`.
    commands: list[str]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.files: dict[str, list[str]] = {}
        self.versions: dict[str, list[str]] = {}

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def name_of(self, names: list[str]) -> str:
        name = self.random.choice(names)
        return f"{name}/{self.random.choice(self.versions[name])}" if self.chance(0.5) else name

    def add_module(self, folder: str, name: str, version: str, statements: list[tuple[str, ...]]) -> None:
        is_tcl = self.chance(0.3)
        root = f"/{folder}/{name}/{version}"
        statements += [("setenv", f"ROOT_{name}", root), ("prepend", "PATH", root)]
        if self.chance(0.5):
            statements.append((self.random.choice(["prepend", "append"]), "SHARED", self.random.choice(FOLDERS)))
        # Not in Tcl, where Lmod fails to unset a pushed variable that had no value before.
        if self.chance(0.3) and not is_tcl:
            statements.append(("pushenv", "PUSHED", root))
        lines = [STATEMENTS[kind][is_tcl].format(*words) for kind, *words in statements]
        self.files[root[1:] + ("" if is_tcl else ".lua")] = ["#%Module", *lines] if is_tcl else lines
        self.versions.setdefault(name, []).append(version)

    def add_default(self, folder: str, name: str, version: str) -> None:
        file, lines = self.random.choice(
            [
                (".modulerc.lua", [f'module_version("{name}/{version}", "default")']),
                (".modulerc", ["#%Module", f"module-version {name}/{version} default"]),
                (".version", ["#%Module", f"set ModulesVersion {version}"]),
            ]
        )
        self.files[f"{folder}/{name}/{file}"] = lines

    def add_library(self, folder: str, name: str) -> None:
        earlier = LIBRARIES[: LIBRARIES.index(name)]
        versions = self.random.sample(VERSIONS, self.random.randint(1, 3))
        for version in versions:
            needed = self.random.sample(earlier, min(len(earlier), self.random.randint(0, 2)))
            statements: list[tuple[str, ...]] = [(self.random.choice(RELATIONS), self.name_of([n])) for n in needed]
            if self.chance(0.08):
                statements.append(("sticky",))
            self.add_module(folder, name, version, statements)
        if self.chance(0.3):
            self.add_default(folder, name, self.random.choice(versions))

    def add_compiler(self, name: str) -> None:
        for version in self.random.sample(VERSIONS, self.random.randint(1, 2)):
            folder = f"{name}-{version}"
            self.add_module("core", name, version, [("family", "compiler"), ("extend", folder)])
            for built in BUILT:
                if built not in self.versions or self.chance(0.7):
                    extends: list[tuple[str, ...]] = [("extend", f"{folder}-mpi")] if built == "mpi" else []
                    self.add_module(folder, built, self.random.choice(VERSIONS[:2]), extends)
            self.add_module(f"{folder}-mpi", "hdf", self.random.choice(VERSIONS[:2]), [])

    def command(self) -> str:
        one, other = (self.name_of([name]) for name in self.random.sample(list(self.versions), 2))
        collection = self.random.choice(["work", "play"])
        weights = {
            f"module load {one}": 10,
            f"module load {self.name_of(COMPILERS)} {self.name_of(BUILT)}": 2,
            # No version first, since Lmod overlooks an unknown one if the same command then loads another.
            f"module load {one.split('/')[0]} {other}": 3,
            # In a subshell, since Lmod never reloads a module that was asked for by part of its version.
            f"(module load {one.split('.')[0]} && envdiff)": 1,
            # No version, since Lmod unloads the loaded one if that is missing.
            f"module try-load absent {one.split('/')[0]}": 1,
            f"module unload {one}": 5,
            f"module --force unload {one}": 1,
            f"module swap {one.split('/')[0]} {other}": 2,
            f"module swap {one.split('/')[0]} {self.name_of([one.split('/')[0]])}": 1,
            f"ml -{one.split('/')[0]} {other}": 1,
            "module purge": 1,
            "module --force purge": 1,
            "module update": 1,
            f"module is-loaded {one}": 1,
            f"module use {self.random.choice(['', '-a '])}$TREES/own/more": 1,
            "module unuse $TREES/own/more": 1,
            # Without more/, since Lmod's restore puts it behind the folders that modules add.
            f"module unuse $TREES/own/more; module save {collection}": 2,
            # After a purge, since Lmod's restore leaves behind the variables of the modules that it drops.
            f"module --force purge; module restore {collection}": 2,
            f"module -t {self.random.choice(['avail', '-d avail', 'spider'])} 2>&1": 1,
        }
        return self.random.choices(list(weights), list(weights.values()))[0]


def make_scenario(seed: int, length: int) -> Scenario:
    generator = Generator(seed)
    for name in LIBRARIES:
        generator.add_library("core", name)
    for name in generator.random.sample(LIBRARIES, 2):
        generator.add_library("more", name)
    for name in COMPILERS:
        generator.add_compiler(name)
    return Scenario(generator.files, [generator.command() for _ in range(length)])
