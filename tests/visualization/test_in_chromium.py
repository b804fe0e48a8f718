import importlib.util
import re
import shutil
import threading

import pytest
from conftest import require
from shown_studies import MARKUP, markup_study, network_study, population_study
from support import bowl, random_study

from trimtab.dashboard import make_server, watching

SERVER_IS_GONE = re.compile("ERR_CONNECTION|ERR_SOCKET_NOT_CONNECTED")  # a page polls on while its test ends
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
SOFTWARE_WEBGL = "--enable-unsafe-swiftshader"


@pytest.fixture(scope="module")
def browser():
    require(importlib.util.find_spec("playwright"), "Playwright")
    require(shutil.which("chromium"), "Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*OFFLINE, SOFTWARE_WEBGL])


@pytest.fixture
def page(browser):
    """It must end with no script having failed or run from a name, and nothing having been asked of another host."""
    page, errors, requests = browser.new_page(viewport={"width": 1200, "height": 900}), [], []
    page.set_default_timeout(90_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on(
        "console",
        lambda m: m.type in ("error", "trace") and not SERVER_IS_GONE.search(m.text) and errors.append(m.text),
    )
    page.on("request", lambda request: requests.append(request.url))
    yield page
    assert not page.evaluate("window.ran")
    assert not errors
    assert all(url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")) for url in requests)
    page.close()


@pytest.fixture
def dashboard(path):
    """Starts a server for the test's storage, and gives it."""
    servers = []

    def start():
        servers.append(server := make_server(path, 0))
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        server.address = f"http://127.0.0.1:{server.port}"
        return server

    yield start
    for server in servers:
        server.shutdown()


def open_report(page, study, folder):
    study.save_report(folder / "report.html")
    page.goto((folder / "report.html").as_uri())
    page.locator("body[data-drawn]").wait_for()
    assert page.locator(".js-plotly-plot").count() == page.locator(".chart").count() > 5


def assert_all_is_text(page):
    assert not page.locator(
        "main img, main i, main a[href=x], .chart a:not(.modebar-btn), tspan[style*=italic]"
    ).count()


def test_the_report_draws_every_plot_offline(page, tmp_path):
    open_report(page, study := population_study(), tmp_path)
    assert page.locator("#history-0 .point").count() == len(study.trials)
    assert f"Lineage of trial {study.best_trial.number}" in page.locator("#schedule .legend").text_content()


def test_names_stay_text_in_the_report_and_the_notebook(page, tmp_path):
    open_report(page, study := markup_study(), tmp_path)
    assert page.locator("h1").text_content() == MARKUP
    assert f"ValueError: {MARKUP}" in page.locator(".warnings").text_content()
    for plot in ("slices-0", "contours", "parallel"):
        drawn = page.locator(f"#{plot} svg text").all_text_contents()
        assert {"<i>a</i>", "<i>loss</i>", "2024-01-01"} <= set(drawn), plot
    page.locator("#slices-0 .subplot.xy .trace:last-child .point").hover(force=True)
    assert f"{MARKUP} = {MARKUP}" in page.locator("#slices-0 .hovertext").text_content()
    assert_all_is_text(page)
    page.goto("about:blank")
    page.set_content(f"<main>{study._repr_html_()}{study.advise()._repr_html_()}</main>")
    assert page.locator("h1").text_content() == MARKUP
    assert page.locator("circle").count() == 29
    assert_all_is_text(page)


def test_a_walk_through_the_dashboard(page, path, dashboard):
    markup_study(storage=path)
    study = network_study(20, storage=path)
    page.goto(dashboard().address)
    for box in page.get_by_role("checkbox").all():
        box.check()
    random_study(storage=path, study_name="newer")
    page.get_by_role("link", name="newer").wait_for()  # the ticks outlive that change
    page.get_by_role("button").click()
    assert page.locator("#history .legend").text_content() == MARKUP + "network"
    assert "different goals" in page.locator("#compared").text_content()
    assert_all_is_text(page)

    page.get_by_role("link", name="network").click()
    page.locator("#history-0 .subplot.xy .point").first.click(force=True)
    page.get_by_role("heading", name="Trial 0").wait_for()
    page.get_by_role("link", name="Trials").click()
    page.get_by_role("link", name="loss").click()
    page.get_by_role("link", name="loss ↑").wait_for()
    assert page.locator("tbody a").first.text_content() == str(study.best_trial.number)
    page.get_by_role("searchbox").fill("state = failed")
    page.keyboard.press("Enter")
    page.get_by_text("of 20 trials").wait_for()
    page.locator("tbody a").first.click()
    assert 'raise FloatingPointError("The loss diverged")' in page.locator("pre").text_content()

    for tail in ("/trials/1", "/trials", ""):
        page.goto(page.url.partition("/studies")[0] + f"/studies/1{tail}")
        assert f"ValueError: {MARKUP[:15]}" in page.locator("main").text_content()
        assert_all_is_text(page)


def test_an_open_page_follows_a_study_from_its_start(page, path, dashboard):
    study, server = random_study(storage=path), dashboard()
    page.goto(f"{server.address}/studies/1")
    assert "No trial is complete yet" in page.locator("main").text_content()
    for total in (3, 14):
        study.optimize(bowl, total_trials=total)
        page.get_by_text(f"{total} complete").first.wait_for()
        page.locator("#history-0 .point").nth(total - 1).wait_for()
    page.locator("#advice").scroll_into_view_if_needed()
    page.get_by_text("From 14 trials").wait_for()
    server.shutdown()
    page.locator("#status", has_text="has stopped").wait_for()


def test_plotly_is_loaded_while_a_long_log_is_read(page, path, dashboard, monkeypatch):
    random_study(storage=path, study_name="long").optimize(bowl, 12)
    may_read, view = threading.Event(), watching.Follower.view
    monkeypatch.setattr(watching, "_MANY_EVENTS", 10)
    monkeypatch.setattr(watching.Follower, "view", lambda self: may_read.wait(90) and view(self))
    try:
        page.goto(f"{dashboard().address}/studies/1", wait_until="commit")
        page.wait_for_function("() => 'Plotly' in window")
        assert page.locator("main").text_content() == "longReading the trials…"
    finally:
        may_read.set()
    page.locator("#history-0 .point").nth(11).wait_for()
    assert "12 complete" in page.locator("main").text_content()
    assert [part.get_attribute("id") for part in page.locator("section").all()[:2]] == ["history-0", "advice"]
