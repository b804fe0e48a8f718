"""A private PostgreSQL server on loopback, in a temporary folder."""

import itertools
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path


def find_programs():
    """The folder that holds the server's programs, or None. Debian keeps it off the PATH."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), *filter(None, [shutil.which("pg_ctl")])]
    return Path(found[-1]).resolve().parent if found else None


class PostgresServer:
    def __init__(self):
        self.password = secrets.token_hex(8)
        self._folder = Path(tempfile.mkdtemp(prefix="trimtab-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
        self._numbers = itertools.count()
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            self.port = unused.getsockname()[1]

    def __enter__(self):
        (self._folder / "password").write_text(self.password)
        if self._user:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, self._user)
        self._call(
            "initdb",
            "--no-sync",
            "-U",
            "tuner",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "--no-locale",
            "-E",
            "UTF8",
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def _call(self, name, *arguments):
        command = [find_programs() / name, "-D", "data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k ''"
        self._call("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        """As abruptly as a crash."""
        self._call("pg_ctl", "stop", "--wait", "--mode=immediate")

    def url(self, database="postgres"):
        return f"postgresql://tuner:{self.password}@127.0.0.1:{self.port}/{database}"

    def fresh_url(self):
        """A place without tables. A schema is much quicker to make than a database."""
        import psycopg

        schema = f"place{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {schema}")
        return f"{self.url()}?options=-csearch_path%3D{schema}"
