import html
import re
import socket
import subprocess
import sys
import urllib.request

import pytest
from shown_studies import network_study
from support import bowl, program, random_study

import trimtab as tt
from trimtab.dashboard import make_server
from trimtab.dashboard.app import create_app
from trimtab.storage import InMemoryStorage, open_storage


def client_of(storage):
    """A client, and the address of the storage's first study."""
    opened = open_storage(storage)
    return create_app(opened).test_client(), f"/studies/{next(iter(opened.studies().values()))}"


@pytest.fixture(scope="module")
def served():
    storage = InMemoryStorage()
    return network_study(120, storage=storage), *client_of(storage)


def listed(served, **query):
    _, client, base = served
    text = client.get(f"{base}/trials", query_string=query).text
    return [int(number) for number in re.findall(r'<td><a href="[^"]*/trials/(\d+)"', text)]


def test_the_table_is_paged_from_the_newest(served):
    assert [n for page in (1, 2, 3) for n in listed(served, page=page)] == list(range(120))[::-1]
    assert listed(served, page=99) == listed(served, page=3)
    assert listed(served, page="x", sort="nothing") == listed(served)


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_sorting_puts_empty_cells_last(served, order):
    trials = served[0].trials
    for key, cell in [("value:0", lambda t: t.value), ("param:momentum", lambda t: t.params.get("momentum"))]:
        filled = sorted((t for t in trials if cell(t) is not None), key=cell, reverse=order == "desc")
        rows = [n for page in (1, 2, 3) for n in listed(served, sort=key, order=order, page=page)]
        assert rows[: len(filled)] == [t.number for t in filled]
    first = trials[listed(served, sort="param:optimiser", order=order)[0]]
    assert first["optimiser"] == {"asc": "adam", "desc": "sgd"}[order]


@pytest.mark.parametrize(
    ("wanted", "test"),
    [
        ("loss < 0.4", lambda t: t.value is not None and t.value < 0.4),
        ("value<0.4, layers>=4", lambda t: t.value is not None and t.value < 0.4 and t["layers"] >= 4),
        ("optimiser = SGD, layers != 2", lambda t: t["optimiser"] == "sgd" and t["layers"] != 2),
        ("momentum != 2", lambda t: "momentum" in t.params),
        ("state=pruned", lambda t: t.state.name == "PRUNED"),
        ("accuracy > 0.88", lambda t: t.metrics.get("accuracy", 0) > 0.88),
        ("loss diverged", lambda t: t.state.name == "FAIL"),
        ("rms", lambda t: t["optimiser"] == "rmsprop"),
        ("17", lambda t: t.number == 17),
    ],
)
def test_filters(served, wanted, test):
    expected = [t.number for t in served[0].trials if test(t)]
    assert 0 < len(expected) <= 50
    assert listed(served, filter=wanted, order="asc") == expected


def test_a_number_can_be_given_as_the_table_shows_it(served):
    assert listed(served, filter=f"rate = {served[0].trials[5]['rate']:.6g}") == [5]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("rat > 1", "Did you mean 'rate'"),
        ("rate > x", "needs a number"),
        ("state = fail", "mean 'failed'"),
        ("a" * 501, "up to 500"),
    ],
)
def test_a_wrong_filter_is_explained(served, wanted, message):
    _, client, base = served
    assert message in html.unescape(client.get(f"{base}/trials", query_string={"filter": wanted}).text)


def test_wrong_requests_are_refused(served):
    _, client, base = served
    for missing in ("/studies/99", f"{base}/trials/120", f"{base}/panels/nothing", "/assets/report.py"):
        assert client.get(missing).status_code == 404
    assert client.get("/compare").status_code == 400
    assert {client.open(base, method=method).status_code for method in ("POST", "PUT", "DELETE")} == {405}


def test_only_loopback_names_are_answered(served):
    _, client, base = served
    for path in ("/", base, f"{base}/panels/edf", "/static/live.js"):
        for host in ("example.invalid", "127.0.0.1.example.invalid:8080", "sub.localhost"):
            response = client.get(path, headers={"Host": host})
            assert response.status_code == 400
            assert "network" not in response.text
    assert client.get(base, headers={"Host": "localhost:9000"}).status_code == 200


def test_only_new_events_are_read(address, monkeypatch):
    study = random_study(storage=address)
    study.optimize(bowl, 10)
    storage, counts = open_storage(address), []
    read = storage.read
    monkeypatch.setattr(storage, "read", lambda *where: (counts.append(len(p)) or p for p in read(*where)))
    client, base = client_of(storage)
    mark = client.get(base).headers["ETag"]
    counts.clear()
    assert client.get(base, headers={"If-None-Match": mark}).status_code == 304
    study.optimize(bowl, 1)
    assert "11 complete" in client.get(base, headers={"If-None-Match": mark}).text
    assert sum(counts) == 2
    tt.delete_study(study_name=study.study_name, storage=address)
    assert client.get(base).status_code == 404
    assert "No study yet" in client.get("/").text


def test_watching_changes_nothing_and_no_writer_fails(path):
    random_study(storage=path).optimize(bowl, 3)
    before = path.read_bytes()
    client, base = client_of(path)
    pages = ["/", base, f"{base}/trials", f"{base}/panels/history-0", f"{base}/panels/edf"]
    assert {client.get(page).status_code for page in pages} == {200}
    assert path.read_bytes() == before
    code = "tt.load_study(storage=sys.argv[1]).optimize(lambda t: t.suggest_float('x', -1, 1), 40)"
    with program(code, path, stderr=subprocess.DEVNULL) as writer:
        while writer.poll() is None:
            assert {client.get(page).status_code for page in pages} == {200}
        assert writer.returncode == 0
    assert "43 complete" in client.get(base).text


def test_serving_prints_an_address_on_loopback(path):
    random_study(storage=path, study_name="mine")
    with program("import trimtab.dashboard as d; d.serve(sys.argv[1], port=0)", path, stdout=subprocess.PIPE) as server:
        address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as response:
            assert b">mine<" in response.read()


def test_what_stops_a_start_is_named(path, monkeypatch):
    with pytest.raises(tt.exceptions.StudyNotFoundError, match="does not exist"):
        make_server(path, 0)
    assert not path.exists()
    random_study(storage=path)
    with pytest.raises(ValueError, match="from 0 to 65535"):
        make_server(path, 70_000)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OSError, match="Choose another port"):
        make_server(path, taken.getsockname()[1])
    monkeypatch.setitem(sys.modules, "flask", None)
    with pytest.raises(ImportError, match=r"pip install 'trimtab\[dashboard\]'"):
        make_server(path, 0)
