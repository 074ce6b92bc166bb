import shutil
from pathlib import Path

import pytest
from model_server import ModelServer, call, completion, solver

from tomori_env.bench_cases.suites import open_suite
from tomori_env.evaluation import evaluate
from tomori_env.evaluation.report import write_report

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

MARKUP = "</script><script>window.hit=1</script><img src=x onerror=window.hit=1>"
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def report(make_suite, tmp_path_factory):
    """A run with markup in every text, whose model solves IF0 and IF1 and gives up on IF2."""
    folder = tmp_path_factory.mktemp("report")
    suite = make_suite(folder, track_name=MARKUP, requests="{form} step {step} " + MARKUP)
    cases = open_suite(suite)
    solve = solver(map(cases.case, cases.ids()))

    def script(body):
        if "Request: IF2" not in body["messages"][1]["content"]:
            return solve(body)
        calls = [call(MARKUP)] if len(body["messages"]) == 2 else None
        return completion(f"Said {MARKUP}", calls, reasoning_content=f"Thought {MARKUP}")

    with ModelServer(script) as server:
        evaluate(f"openai:{MARKUP}", suite=suite, base_url=server.url, out=folder / "run")
    return Path(shutil.move(write_report(folder / "run").parent, folder / "sent #1"))


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=QUIET.split()
        )
        yield browser
        browser.close()


@pytest.fixture
def page(browser, report):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda r: r.url.startswith(report.as_uri()) or problems.append(r.url))
    page.goto((report / "index.html").as_uri())
    yield page
    page.close()
    assert problems == []


def open_case(page, name):
    page.locator("#list tbody tr", has_text=name).click()
    expect(page.locator("#details > div")).to_have_attribute("data-name", f"曲-{name}-en-r0")


def test_markup_in_a_name_a_request_or_a_reply_stays_text(page, report):
    open_case(page, "001-IF2")
    for place in ("h1", "#details h2", ".graph .node", ".thought", "[data-role=assistant] b"):
        expect(page.locator(place).first).to_contain_text(MARKUP)
    expect(page.locator("#details")).to_contain_text(f"Said {MARKUP}")
    assert page.locator("img, script:not([src])").count() == 0
    assert page.evaluate("window.hit") is None
    texts = (path.read_bytes() for path in report.rglob("*") if path.suffix in (".html", ".js"))
    assert not any(b"<script>window" in text for text in texts)


def test_the_list_filters_and_sorts(page):
    rows = page.locator("#list tbody tr")
    expect(rows).to_have_count(12)
    page.get_by_role("button", name="Reward").click()
    assert rows.locator("td:nth-child(2)").all_inner_texts() == ["0.00"] * 4 + ["1.00"] * 8
    page.get_by_role("button", name="Reward").click()
    expect(rows.last).to_contain_text("IF2")
    page.select_option("[name=family]", "gain_pan")
    page.select_option("[name=outcome]", "graph differs")
    expect(rows).to_have_count(3)
    page.fill("#search", "STEP 4")
    expect(rows).to_have_count(1)


def test_a_case_shows_both_graphs_and_the_spectral_change(page):
    open_case(page, "003-IF0")
    assert page.locator(".graph em").all_inner_texts() == ["matched"] * 8
    expect(page.locator("#details polyline")).to_have_count(4)
    open_case(page, "003-IF2")
    assert page.locator(".graph em").all_inner_texts() == ["missing"] * 4
    expect(page.locator("#plots figure")).to_have_count(3)


@pytest.mark.parametrize("playing", [False, True])
def test_switching_clips_keeps_the_position(page, playing):
    open_case(page, "001-IF2")
    audio = page.locator("audio")
    expect(audio).to_have_js_property("readyState", 4)
    first = audio.get_attribute("src")
    audio.evaluate(
        "(a, go) => { a.currentTime = 1; a.playbackRate = a.defaultPlaybackRate = 0.07;"
        " return go && a.play() }",
        playing,
    )
    page.evaluate("for (const b of document.querySelectorAll('.switch button')) b.click()")
    page.keyboard.press("2")
    expect(audio).to_have_js_property("readyState", 4)
    expect(audio).to_have_js_property("paused", not playing)
    assert audio.get_attribute("src") != first
    assert 1 <= audio.evaluate("a => a.currentTime") < 4 == round(audio.evaluate("a => a.duration"))


def test_equal_audio_is_stored_once(report):
    assert len(list((report / "audio").iterdir())) == 5  # The states along four steps.


@pytest.mark.parametrize("option", ["--audio", "--no-audio"])
def test_invalid_deliveries_are_shown_as_such(tomori, suite, workplace, browser, option):
    evaluate("own:Muting", suite=suite, limit=1, out="run")
    assert tomori("report", "run", option).exit_code == 0
    page = browser.new_page(offline=True)
    page.goto((workplace / "run/report/index.html").as_uri())
    expect(page.locator("#details")).to_contain_text("audio is invalid")
    expect(page.locator("audio")).to_have_count(int(option == "--audio"))
