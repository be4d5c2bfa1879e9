"""The playground, driven in a real browser."""

import json
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from groundling.data.schema import Scene
from tests.render.answers import picture
from tests.render.choices import choice_model

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
TEXT = "a red square is above a blue circle"

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("no Chromium or Chrome on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*OFFLINE, "--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Opens a page, and afterwards checks that it logged no error and stayed on its server."""
    pages, problems = [], []

    def open_page(url, expected_error=None, **options):
        def logged(message):
            if message.type == "error" and not (expected_error and expected_error in message.text):
                problems.append(message.text)

        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", logged)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.startswith((url, "data:")) or problems.append(r.url))
        page.goto(url)
        expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []


def upload(page, tmp_path):
    picture().save(tmp_path / "scene.png")
    page.set_input_files("#file", tmp_path / "scene.png")
    expect(page.locator(".gl-box")).to_have_count(3)


def on_screen(page, x, y):
    frame = page.locator(".gl-picture").bounding_box()
    return frame["x"] + frame["width"] * x / 64, frame["y"] + frame["height"] * y / 64


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end))
    page.mouse.up()


def boxes_after(page, action):
    """The boxes in the question that `action` leads to."""
    with page.expect_response("**/verify*") as response:
        action()
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
    return response.value.json()["explanation"]["boxes"]


def test_upload_draw_type_and_read_the_verdict(visit, serve, grounder, tmp_path):
    page = visit(serve(grounder))
    upload(page, tmp_path)
    drag(page, (4, 40), (20, 58))
    boxes = boxes_after(page, lambda: page.fill("#text", TEXT))
    assert boxes[3:] == [[4, 40, 20, 58]]

    answer = grounder.verify(Scene(image=picture(), boxes=boxes), TEXT)
    expect(page.locator("#verdict")).to_contain_text(str(answer.verdict))
    expect(page.locator(".gl-headline")).to_contain_text(f"{answer.probability:.2f}")
    expect(page.locator(".gl-word")).to_have_text(grounder.tokenize(TEXT))
    assert answer.explanation.tree.bindings
    for variable, region in answer.explanation.tree.bindings.items():
        expect(page.locator(".gl-box").nth(region)).to_have_text(f"{variable} #{region}")

    page.get_by_text("Find", exact=True).click()
    expect(page.locator("#answer")).to_contain_text("Candidate")


def test_boxes_move_resize_and_go_by_mouse_and_keyboard(visit, serve, grounder, tmp_path):
    page = visit(serve(grounder))
    upload(page, tmp_path)
    proposed = boxes_after(page, lambda: page.fill("#text", TEXT))

    def press(key):
        return boxes_after(page, lambda: page.keyboard.press(key))

    assert boxes_after(page, lambda: page.click("#add"))[3] == [25, 25, 39, 39]
    assert press("ArrowLeft")[3] == [24, 25, 38, 39]
    assert press("Shift+ArrowDown")[3] == [24, 25, 38, 40]
    assert boxes_after(page, lambda: drag(page, (30, 30), (1, 35)))[3] == [0, 30, 14, 45]
    assert boxes_after(page, lambda: drag(page, (14, 45), (20, 50)))[3] == [0, 30, 20, 50]
    assert press("Delete") == proposed
    assert boxes_after(page, lambda: page.click("#delete")) == proposed[:2]


def test_a_finger_draws_a_box_on_a_phone(visit, serve, grounder, tmp_path):
    phone = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}
    page = visit(serve(grounder), **phone)
    upload(page, tmp_path)
    screen = page.context.new_cdp_session(page)
    for kind, points in [("Start", [(4, 40)]), ("Move", [(20, 58)]), ("End", [])]:
        touches = [dict(zip("xy", on_screen(page, *point), strict=True)) for point in points]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})
    assert boxes_after(page, lambda: page.fill("#text", TEXT))[3:] == [[4, 40, 20, 58]]
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_script_in_a_sentence_is_text_and_unknown_words_are_marked(
    visit, serve, grounder, examples
):
    hostile = "<script>throw 1</script><img src=x>"
    page = visit(serve(grounder, [replace(examples[0], text=hostile)]))
    expect(page.locator("#sentences button")).to_have_text(hostile)
    expect(page.locator("#text")).to_have_value(hostile)
    expect(page.locator(".gl-word")).to_have_text(grounder.tokenize(hostile))
    expect(page.locator(".gl-word.gl-unknown").nth(1)).to_have_text("script")
    expect(page.locator("main script, img[src=x]")).to_have_count(0)


def test_a_late_reply_does_not_replace_a_newer_one(visit, serve, grounder, examples):
    page = visit(serve(grounder, examples))
    held = []
    page.route("**/verify*", lambda route: held.append(route), times=1)
    page.get_by_text("Verify", exact=True).click()
    with page.expect_request("**/verify*"):
        page.fill("#text", "older")
    while not held:
        page.wait_for_timeout(10)
    page.fill("#text", "newer")
    expect(page.locator(".gl-word")).to_have_text(["newer"])
    with page.expect_event("requestfinished"):
        held[0].continue_()
    page.wait_for_timeout(200)
    assert page.locator(".gl-word").all_text_contents() == ["newer"]


def test_a_scene_that_left_the_cache_is_sent_again(visit, serve, grounder, tmp_path):
    page = visit(serve(grounder), expected_error="404")
    upload(page, tmp_path)
    page.route("**/verify*", lambda route: route.fulfill(status=404, json={"detail": ""}), times=1)
    with page.expect_request("**/scenes*"):
        page.fill("#text", "red")
    expect(page.locator(".gl-word")).to_have_text(["red"])


def test_a_file_that_is_no_picture_is_named_and_the_scene_stays(visit, serve, grounder, tmp_path):
    page = visit(serve(grounder), expected_error="422")
    upload(page, tmp_path)
    page.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": b"text"})
    expect(page.get_by_role("alert")).to_contain_text("cannot read the picture")
    expect(page.locator(".gl-box")).to_have_count(3)


def test_a_model_of_objects_and_forced_choices_offers_only_find(visit, serve):
    grounder, examples = choice_model()
    page = visit(serve(grounder, examples))
    expect(page.get_by_label("Verify")).to_be_disabled()
    page.click("#next")
    expect(page.locator("#sentences button")).to_have_text(examples[1].text)
    scene = json.dumps({"objects": [{"tür": "kase"}]}).encode()
    page.set_input_files("#file", {"name": "a.json", "mimeType": "text/json", "buffer": scene})
    expect(page.locator("#stage .gl-tile")).to_have_count(1)
    expect(page.locator("#stage .gl-chosen")).to_contain_text("kase")
