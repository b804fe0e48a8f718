"""Runs the command in this process."""

import json
from pathlib import Path
from typing import NamedTuple

import pytest

from trimtab.cli import main


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)  # NaN and Infinity are not JSON

    def refused(self, *words, status=1):
        assert (self.status, self.out) == (status, "")
        assert "Traceback" not in self.err
        for word in words:
            assert word in self.err


@pytest.fixture(name="trimtab")
def command_fixture(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, *words):
        capfd.readouterr()
        return Ran(main([*line.split(), *map(str, words)]), *capfd.readouterr())

    return call


def files():
    """All that lies in the working folder."""
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().rglob("*") if path.is_file()}
