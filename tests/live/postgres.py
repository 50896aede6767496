"""A real PostgreSQL server of the tests' own, on a socket in a temporary folder."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

PASSWORD = "s3cret-of-the-tests"


def find_programs():
    """The folder with `initdb`: on the path, or where Debian puts it."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(path).resolve().parent for path in found if path), None)


class PostgresServer:
    def __init__(self, programs):
        self._programs, self._numbers = programs, count()
        # Not pytest's folder: a socket's path must be short, and the server refuses to be root.
        self._folder = Path(tempfile.mkdtemp(prefix="alsobought-pg-"))
        self._user = "nobody" if os.geteuid() == 0 else None
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-N", "-U", "shop", "-E", "UTF8", "-A", "password", "--pwfile=password")
        self.running = False

    def url(self, name, password=PASSWORD):
        return f"postgresql://shop:{password}@/{name}?host={self._folder}&port=5432"

    def new_database(self):
        """A schema stands in for one, and is much quicker to make."""
        name = f"shop{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self.url('postgres')}&options=-csearch_path%3D{name}"

    def start(self):
        if not self.running:
            # Only processes are killed here, so what was written survives without fsync.
            options = f"-c fsync=off -c listen_addresses= -p 5432 -k {self._folder}"
            self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)
            self.running = True

    def crash(self):
        """Stop without a checkpoint, so that the next start has to recover."""
        if self.running:
            self._run("pg_ctl", "stop", "-w", "-m", "immediate")
            self.running = False

    def remove(self):
        self.crash()
        shutil.rmtree(self._folder)

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments, "-D", "data"]
        subprocess.run(
            command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL
        )
