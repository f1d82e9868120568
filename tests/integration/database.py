"""A PostgreSQL of the tests' own."""

import itertools
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import PATIENCE, new_folder, until

SCRIPT = Path(__file__).parent.parent / "support/postgres"


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=4 * PATIENCE).stdout.strip()


@dataclass(frozen=True)
class Database:
    target: str  # Its connection string.

    @property
    def table(self):
        """For muster.toml."""
        return f'\n[store]\npostgresql = "{self.target}"\n'

    def psql(self, *arguments):
        return output_of("psql", "--no-psqlrc", "-qAt", "--set=ON_ERROR_STOP=1", self.target, *arguments)

    def ask(self, sql):
        return self.psql("--command", sql)


class Server:
    def __init__(self):
        self.folder = new_folder()
        self.first = Database(self.tell("start"))
        self.numbers = itertools.count()

    def tell(self, verb):
        return output_of(SCRIPT, verb, self.folder)

    def add_replica(self):
        """Returns the database as named by both servers."""
        self.tell("mirror")
        as_admin = Database(self.first.target.replace("user=muster", "user=admin"))
        until(lambda: as_admin.ask("SELECT sync_state FROM pg_stat_replication") == "sync", "the replica")
        return Database(self.first.target.replace(" port=", f",{self.folder}/replica port="))

    def end(self):
        self.tell("crash")
        output_of(SCRIPT, "crash", self.folder / "replica")

    def new_database(self):
        name = f"test{next(self.numbers)}"
        self.first.ask(f"CREATE DATABASE {name}")
        return Database(self.first.target.replace("dbname=muster", f"dbname={name}"))
