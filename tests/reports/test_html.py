"""The HTML report, in a real browser."""

import shutil

import pytest

from pytest_toolspec.reports.model import Changes
from tests.reports.runs import (
    HOSTILE,
    UNFINISHED,
    finding,
    hostile_run,
    outcome,
    report,
    result_of,
    run_of,
    tool_record,
)

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
ROWS = "#tools tbody a"
CALL = 'arguments {"id": "a/b"}\nrequest curl https://api.example.test/pets/a/b'
RUN = run_of(
    outcome(tool=None, check="spec-valid"),
    outcome(),
    result_of(finding("listPets", "fuzz", evidence=CALL, message="the id went astray"), calls=9),
    result_of(finding(check="description", severity="warning", cause="no description")),
)


@pytest.fixture(scope="module")
def browser():
    if not (path := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("Chromium is not on PATH")
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a run's report. The page must log no error, and ask for nothing but itself."""
    (tmp_path / "pets.yaml").write_text("paths:\n  /pets:\n    get: {}\n")
    page, troubles = browser.new_page(offline=True), []
    address = (tmp_path / "report.html").as_uri()
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: request.url == address or troubles.append(request.url))

    def show(run, fragment=""):
        report("html", run, tmp_path)
        page.goto(address + fragment)
        return page

    yield show
    page.close()
    assert troubles == []


def opened(page, name):
    page.locator("dialog[open] h2", has_text=name).wait_for()
    return page.locator("dialog")


def test_the_verdict_and_the_worst_come_first(show):
    page = show(RUN)

    assert page.locator("h1").inner_text() == "Failed"
    assert page.locator(ROWS).all_inner_texts() == ["listPets", "addPet", "Whole spec"]
    assert page.locator("th.check").all_inner_texts() == [
        "description",
        "fuzz",
        "name-regex",
        "spec-valid",
    ]
    assert page.get_by_role("img", name="fuzz: Failed").count() == 1
    assert page.locator(".cause").first.inner_text().count("the id went astray") == 1
    costliest, other = (bar.bounding_box()["width"] for bar in page.locator(".bar").all())
    assert other / costliest == pytest.approx(25 / 40, abs=0.01)


def test_the_table_is_searched_filtered_and_sorted(show):
    page = show(RUN)

    page.fill("#search", "ASTRAY post")
    assert page.locator(ROWS).all_inner_texts() == ["listPets"]
    page.fill("#search", "no such thing")
    assert page.locator("#empty").is_visible()
    page.fill("#search", "")
    page.click("[data-order=Tokens] button")
    assert page.locator(ROWS).all_inner_texts() == ["addPet", "listPets", "Whole spec"]
    page.click("[data-order=spec-valid] button")
    assert page.locator(ROWS).first.inner_text() == "Whole spec"
    page.click("[data-state=warned]")
    assert page.locator(ROWS).all_inner_texts() == ["addPet"]


def test_a_keyboard_reaches_a_tool_and_comes_back(show):
    page = show(RUN)

    for key in ("/", "p", "e", "t", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    assert page.input_value("#search") == "pet"
    details = opened(page, "listPets")
    assert details.locator(".evidence").inner_text() == CALL
    assert details.locator(".here").text_content() == "3    get: {}"
    page.keyboard.press("j")
    assert '"description": "Does addPet"' in opened(page, "addPet").inner_text()
    page.keyboard.press("Escape")

    assert not details.is_visible()
    assert page.locator(":focus").inner_text() == "listPets"


def test_enter_opens_the_first_match_and_buttons_turn_to_the_next(show):
    page = show(RUN)

    page.press("#search", "Enter")
    opened(page, "listPets").get_by_label("Next tool").click()
    opened(page, "addPet")
    page.keyboard.press("Enter")

    assert opened(page, "Whole spec").is_visible()


def test_a_link_opens_a_definition_exactly_as_it_is(show):
    tool = tool_record("addPet", codes={"9": [], "1": 2**63 + 1})

    page = show(run_of(outcome(), spec={"tools": (tool,)}), "#spec=pets.yaml&tool=addPet")

    shown = opened(page, "addPet").locator(".definition").inner_text()
    assert shown.endswith('"codes": {\n    "9": [],\n    "1": 9223372036854775809\n  }\n}')


def test_changes_are_listed_and_a_removed_tool_has_a_row(show):
    changes = Changes(base="main", removed=("oldPet",), tokens_before=90, tokens_after=65)
    page = show(run_of(result_of(finding("oldPet", "breaking-change")), spec={"changes": changes}))

    assert "90 → 65 (-25)" in page.locator("#specs").inner_text()
    assert page.locator("tbody th").first.inner_text().split() == ["oldPet", "removed"]
    page.click("#specs a")
    assert "breaking-change is unhappy" in opened(page, "oldPet").inner_text()


def test_an_unreadable_spec_says_why(show):
    page = show(UNFINISHED["unreadable"])

    assert page.locator(".gap").inner_text() == "pets.yaml could not be read."
    assert "spec-valid is unhappy" in page.locator("#causes").inner_text()


def test_spec_text_stays_text(show):
    page = show(hostile_run())

    page.click(ROWS)

    assert opened(page, "onerror").locator(".finding h3").text_content() == HOSTILE
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_the_theme_follows_the_system_and_can_be_switched(show):
    page = show(RUN)

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.click("#theme")
    assert background() == light


def test_a_large_spec_is_drawn_a_page_at_a_time_and_searched_whole(show):
    tools = tuple(tool_record(f"tool{number}") for number in range(1234))
    page = show(run_of(*(outcome(tool=tool.name) for tool in tools), spec={"tools": tools}))

    assert page.locator(ROWS).count() == 100
    assert page.locator(".histogram li").all_text_contents() == ["1,234≤64"]
    page.click("#more")
    assert (page.locator(ROWS).count(), page.locator(":focus").inner_text()) == (200, "tool100")
    page.fill("#search", "tool1233")
    assert page.locator("#shown").inner_text() == "1 of 1,234"


def test_a_phone_needs_no_sideways_scrolling(show):
    page = show(hostile_run())

    page.set_viewport_size({"width": 375, "height": 700})

    assert page.evaluate("document.documentElement.scrollWidth") == 375
