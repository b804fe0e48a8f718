import math
import re

import pytest

import trimtab as tt
from trimtab.cli.space_file import read_space
from trimtab.cli.space_writing import space_text

FILE = """\
# größe
[rate]
low = 1e-4
high = 1
log = true
limits = [1e-6, 10]
default = 0.01

[share]
low = 0
high = 1
step = 0.25

[model]
choices = ["tree", "linéar", 1, true]
default = "tree"

[model.depth]
low = 2
high = 8
step = 2
when = { model = "tree" }

["leaf size"]
choices = [1, 2]

["leaf size".when]
model.depth = [2, 4]
"""
SPACE = tt.Space(
    {
        "rate": tt.Float(1e-4, 1, log=True, limits=(1e-6, 10), default=0.01),
        "share": tt.Float(0, 1, step=0.25),
        "model": tt.Categorical(["tree", "linéar", 1, True], default="tree"),
        "model.depth": tt.Int(2, 8, step=2, when={"model": "tree"}),
        "leaf size": tt.Categorical([1, 2], when={"model.depth": [2, 4]}),
    }
)


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "space.toml").write_text(text, **{"encoding": "utf-8", **options})
        return read_space(tmp_path / "space.toml")

    return read


def test_a_file_means_what_the_same_dict_does(read):
    assert read(FILE) == SPACE


def test_a_written_space_reads_back(read):
    odd = 'a "b".c\\\n\x1b\x7f\U0001f600'
    more = {odd: [odd, 1.0, -math.inf, [1, [False]], {odd: {}}], "e": tt.Float(0, 1e22, when={odd: [odd, 1.0]})}
    space = tt.Space(SPACE, **more)
    assert read(space_text(space)) == space
    for value in ([None], [len], tt.Dependent("rate", lambda rate: tt.Float(0, rate))):
        with pytest.raises(ValueError, match="A space file cannot"):
            space_text(tt.Space(SPACE, x=value))


def test_files_saved_on_windows(read):
    assert read(FILE, encoding="utf-8-sig", newline="\r\n") == SPACE
    for encoding in ("utf-16", "cp1252"):
        with pytest.raises(ValueError, match="not UTF-8"):
            read(FILE, encoding=encoding)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[x]\nlow = 0\nhihg = 1", "Parameter 'x': unknown key 'hihg'. Did you mean 'high'?"),
        ("[x]\nLOW = 0\nhigh = 1", "Did you mean 'low'?"),
        ("[x]\nchoice = [1]", "Did you mean 'choices'?"),
        ("[m]\nchoices = [1]\n[x]\nchoices = [1]\nwen = { m = 1 }", "Did you mean 'when'?"),
        ("[model]\nchoices = [1]\n[x]\nchoices = [1]\nwhen = { modle = 1 }", "Did you mean 'model'?"),
        ("[m]\nchoices = ['a']\n[x]\nchoices = [1]\nwhen = { m = 'b' }", "asks for m in 'b'"),
        ("[x]\nchoices = [1]\nwhen = 'm == 1'", "when takes a table"),
        ("[x]\nlow = 0", "it has no high"),
        ("[x]\nlow = 0\nhigh = 9\nlimits = 5", "limits must be a pair"),
        ("[x]\nlow = 0\nhigh = 9\nlimits = [1, 20]", "must contain the range"),
        ("[x]\nlow = 0\nhigh = 1\ndefault = 0.5", "default 0.5 is not one of the values of Int(0, 1)"),
        ("[x]", "it has no low or high"),
        ("[x]\nlow = 2\nhigh = 1", "Parameter 'x': low (2) is above high (1)"),
        ("[x]\nlow = '0'\nhigh = 1", "low must be a number"),
        ("[x]\nlow = 0.0\nhigh = inf", "high must be a finite number"),
        ("[x]\nlow = 1\nhigh = 9\nlog = 'false'", "log must be true or false"),
        ("[x]\nlow = 1\nchoices = [1]", "cannot be combined with choices"),
        ("[x]\nchoices = 'ab'", "choices must be a list"),
        ("[x]\nchoices = []", "from 1 to 100,000 choices"),
        ("[x]\nchoices = [2024-01-31]", 'in quotes: "2024-01-31"'),
        ("['a.b']\nchoices = [1]\n[a.b]\nchoices = [2]", "two tables"),
        ("direction = 'maximize'\n[x]\nchoices = [1]", "'direction' is not a parameter's table"),
        ("[x]\nlow = 0,5\nhigh = 1", "line 2, column 8): low = 0,5"),
        ('[x]\nchoices = ["C:\\data"]', "'single quotes'"),
        ("", "no parameters"),
    ],
)
def test_a_mistake_is_named(read, text, message):
    with pytest.raises(ValueError, match=rf"space\.toml.*{re.escape(message)}"):
        read(text)


def test_another_tuners_key_is_translated(read):
    with pytest.raises(ValueError, match=r"unknown key 'min'\. Did you mean 'low'"):
        read("[x]\nmin = 1\nmax = 3")
