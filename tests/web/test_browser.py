"""A clinic's day in real Chromium. Every test also fails on a console error or a request to another host."""

import os
import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.reports.eyes import cone, pdf_pages, pixels

PATIENCE_MS = 120_000
PHONE = {"width": 375, "height": 700}
TABLET = {"width": 820, "height": 800}
DESKTOP = {"width": 1280, "height": 800}


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("KERATO_TEST_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on PATH, and KERATO_TEST_CHROMIUM does not name it")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # Without a graphics card, WebGL runs in software.
        yield playwright.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def visitor(browser, demo_server):
    faults, local = [], (demo_server.url, "data:", "blob:", "file:")
    with browser.new_context(base_url=demo_server.url, viewport=DESKTOP) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield context.new_page()
    assert faults == []


@pytest.fixture
def page(visitor, demo_server):
    visitor.goto("/")
    type_account(visitor, demo_server.username, demo_server.password)
    expect(visitor.locator("h1")).to_have_text("Worklist")
    return visitor


def type_account(page, username, password):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def press(page, name, role="button"):
    page.get_by_role(role, name=name).first.click()


def assert_accessible(page):
    expect(page.locator("[data-load]")).to_have_count(0)
    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], page.url
    for size in (TABLET, PHONE):
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], page.url
    page.set_viewport_size(DESKTOP)


def assert_cornea_is_drawn(page):
    cornea = page.locator(".cornea").first
    cornea.scroll_into_view_if_needed()
    expect(cornea.locator("canvas")).to_be_visible()
    image = pixels(cornea.screenshot())
    assert (image.max(axis=2) - image.min(axis=2) > 60).mean() > 0.05, "the canvas holds no coloured surface"
    return cornea


def test_signing_in_and_out_by_keyboard(visitor, demo_server):
    visitor.goto("/calculator/")
    type_account(visitor, demo_server.username, "not the password")
    expect(visitor.locator(".errorlist")).to_be_visible()
    assert_accessible(visitor)
    type_account(visitor, demo_server.username, demo_server.password)
    expect(visitor.locator("h1")).to_have_text("Calculator")
    visitor.reload()
    visitor.keyboard.press("Tab")
    expect(visitor.get_by_role("link", name="Skip to the content")).to_be_focused()
    visitor.get_by_role("button", name="Sign out").press("Enter")
    expect(visitor.locator("h1")).to_have_text("Sign in")
    visitor.go_back()
    expect(visitor.locator("h1")).to_have_text("Sign in")


def test_the_papers_three_examples_are_scored(page):
    examples = {
        "healthy": ("43", "Female", "1.0", "-0.20", "0.10"),
        "early": ("36", "Male", "0.9", "-0.48", "0.90"),
        "mild": ("52", "Male", "0.6", "-0.75", "0.94"),
    }
    page.goto("/calculator/?model=emklas-demo")
    for stage, (age, sex, *values) in examples.items():
        page.get_by_label("Sex").select_option(label=sex)
        for label, value in zip(("Age", "CDVA", "Q, front", "Thinnest deviation"), (age, *values), strict=True):
            page.get_by_label(label).fill(value)
        expect(page.locator(".score")).to_be_hidden()
        press(page, "Get score")
        expect(page.locator(".score-line")).to_be_visible()
        shown = dict(re.findall(r"(healthy|early|mild)\s+[<>]?(\d+)%", page.locator(".score .facts").inner_text()))
        assert len(shown) == 3 and max(shown, key=lambda level: int(shown[level])) == stage
    expect(page.locator("#result")).to_contain_text("0.94 mm")
    assert_cornea_is_drawn(page)
    assert_accessible(page)


def test_a_real_scan_is_imported_and_drawn(page, shared_data):
    press(page, "Import", "link")
    page.get_by_label("Drop files").set_input_files(sorted((shared_data / "pentacam" / "v1.16").glob("CONE_A_OD*")))
    press(page, "Preview")
    expect(page.get_by_role("button", name="Import 1 exam")).to_be_visible()
    assert_accessible(page)
    press(page, "Import 1 exam")
    press(page, "Open the inbox", "link")  # the file has no patient id
    page.get_by_role("row").filter(has_text="15 Jan 2020").get_by_role("link", name="Assign").click()
    page.get_by_label("Patient id").fill("REAL-1")
    assert_accessible(page)
    press(page, "Add the patient and assign")
    page.goto("/")
    page.get_by_role("searchbox").fill("REAL-1")
    press(page, "Search")
    page.locator(".worklist a").click()

    right = page.locator("#scan-OD")
    expect(right).to_contain_text("Keratoconus pattern")
    expect(right.get_by_role("img", name="Kmax 54.10 D")).to_have_count(4)
    expect(page.locator("#scan-OS")).to_contain_text("not measured")
    cornea = assert_cornea_is_drawn(page)
    camera = "plot => plot.layout.scene.camera.eye.x"
    before = cornea.evaluate(camera)
    cornea.press("ArrowLeft")
    assert cornea.evaluate(camera) > before


def test_a_progressing_eye_is_followed_to_its_pdf(page):
    assert_accessible(page)
    page.get_by_role("navigation", name="Filters").get_by_role("link", name="Progressing").click()
    patient = page.get_by_role("row").filter(has_text="DEMO-001").get_by_role("link")
    name = patient.inner_text()
    patient.click()
    expect(page.locator(".verdicts .summary-title").first).to_have_text("Right eye (OD): Progressing")
    expect(page.get_by_role("img", name="Change in axial curvature, right eye")).to_be_visible()
    expect(page.locator("#trends img")).to_be_visible()
    assert_accessible(page)
    with page.expect_download() as download:
        press(page, "PDF for the record", "link")
    first = pdf_pages(download.value.path().read_bytes())[0]
    assert name in first and first.index("Progressing") < first.index("Kmax stable")
    assert name not in download.value.suggested_filename + page.url + page.title()
    press(page, "Record examination", "link")
    assert_accessible(page)
    page.get_by_role("group", name="Left eye").get_by_label("Uncorrected").fill("6/12")
    press(page, "Save")  # the browser must not insist on the other boxes
    expect(page.get_by_role("status").last).to_contain_text("Left eye (OS): Uncorrected acuity (UDVA) 0.50")


def test_a_model_is_trained_put_into_use_and_scores(page):
    press(page, "Studies", "link")
    press(page, "Staging on the records", "link")
    page.get_by_label("Inputs").select_option(label="The five of EMKLAS")
    assert_accessible(page)
    press(page, "Start the study")
    press(page, "Put into use")
    expect(page.locator(".badge", has_text="In use").first).to_be_visible()
    name = re.search(r"staging-\d+-\w+", page.locator("main").inner_text())[0]

    press(page, "Calculator", "link")
    press(page, name, "link")
    press(page, "Get score")
    expect(page.locator(".score")).to_contain_text(name)
    expect(page.locator(".score-line > span")).to_have_count(3)


def test_a_chosen_table_shows_how_its_columns_are_read(page):
    page.goto("/studies/new/staging/table/")
    table = {"name": "eyes.csv", "mimeType": "text/csv", "buffer": b"patient,Kmax,grade\nA,48,0\n"}
    page.get_by_label("Table", exact=True).set_input_files(table)
    expect(page.get_by_label("Kmax", exact=True).locator("option:checked")).to_have_text("Kmax")


def test_the_other_pages_are_accessible(page):
    sections = ("import/", "inbox/", "studies/", "studies/in-use/", "password/", "patients/new/")
    for path in (*sections, *(f"administration/{part}" for part in ("", "settings/", "tokens/", "audit/"))):
        assert page.goto(f"/{path}").ok
        assert_accessible(page)


def test_the_offline_report_draws_its_cornea(visitor, tmp_path):
    from kerato.reports.eye.report import html_report

    (tmp_path / "report.html").write_text(html_report([cone()]), encoding="utf-8")
    visitor.goto((tmp_path / "report.html").as_uri())
    assert_cornea_is_drawn(visitor)
    assert_accessible(visitor)
