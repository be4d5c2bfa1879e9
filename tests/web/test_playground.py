"""The playground, driven in a real browser."""

import json
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from groundling.data.schema import Scene
from groundling.grounder import Grounder
from groundling.render.display import displayable
from tests.inference.trays import HOLDING, mixed_rows, trays
from tests.render.answers import BOXES, picture
from tests.render.choices import choice_model
from tests.render.worked import EVERY_TEXT, worked_answer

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
def visit(browser, serve):
    """Opens a page, and afterwards checks that it logged no error and stayed on its server.

    It asks for `serve` so that pages close before their servers stop: a page that outlived
    its server would log its last request as refused.
    """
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


def intercept_first(page, url, handle):
    """Not `times=1`: that ends interception, and a request sent just then can go unreported."""
    handlers = [handle]
    page.route(url, lambda route: handlers.pop()(route) if handlers else route.continue_())


def test_upload_draw_type_and_read_the_verdict(visit, serve, grounder, tmp_path):
    page = visit(serve(grounder))
    upload(page, tmp_path)
    drag(page, (4, 40), (20, 58))
    boxes = boxes_after(page, lambda: page.fill("#text", TEXT))
    assert boxes[3:] == [[4, 40, 20, 58]]

    answer = grounder.verify(Scene(image=picture(), boxes=boxes), TEXT)
    expect(page.locator("#verdict")).to_have_text(str(answer).splitlines()[0].partition("  ")[0])
    expect(page.locator("#answer")).to_contain_text(f"being true {answer.probability:.2f}")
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


def phone(width):
    return {"viewport": {"width": width, "height": 640}, "has_touch": True, "is_mobile": True}


def swipe(page, start, end):
    screen = page.context.new_cdp_session(page)
    middle = [(a + b) / 2 for a, b in zip(start, end, strict=True)]
    path = [dict(zip("xy", on_screen(page, *point), strict=True)) for point in (start, middle, end)]
    events = [("Start", path[:1]), ("Move", path[1:2]), ("Move", path[2:]), ("End", [])]
    began = time.time()
    for frame, (kind, touches) in enumerate(events):
        # With its own times, the swipe is quick however busy the machine is.
        event = {"type": f"touch{kind}", "touchPoints": touches, "timestamp": began + frame / 60}
        screen.send("Input.dispatchTouchEvent", event)


def test_a_tap_counts_straight_after_a_quick_drag(visit, serve, grounder, tmp_path):
    page = visit(serve(grounder), **phone(375))
    upload(page, tmp_path)
    boxes_after(page, lambda: page.fill("#text", TEXT))
    page.click("#draw")
    other_box = on_screen(page, 44, 48)
    swipe(page, (4, 40), (20, 58))
    page.touchscreen.tap(*other_box)
    expect(page.locator(".selected")).to_have_count(1)
    box = page.locator(".selected").bounding_box()
    assert box["x"] < other_box[0] < box["x"] + box["width"]


def test_a_finger_scrolls_unless_it_means_to_draw_or_move(visit, serve, grounder, tmp_path):
    page = visit(serve(grounder), **phone(375))
    upload(page, tmp_path)
    proposed = boxes_after(page, lambda: page.fill("#text", TEXT))
    page.click("#draw")
    assert boxes_after(page, lambda: swipe(page, (4, 40), (20, 58)))[3:] == [[4, 40, 20, 58]]
    assert boxes_after(page, lambda: page.click("#undo")) == proposed
    page.touchscreen.tap(*on_screen(page, 44, 48))
    expect(page.locator(".selected")).to_have_count(1)
    moved = boxes_after(page, lambda: swipe(page, (44, 48), (34, 48)))
    assert sorted(new[0] - old[0] for new, old in zip(moved, proposed, strict=True)) == [-10, 0, 0]

    page.evaluate("scrollTo(0, 0)")
    swipe(page, (14, 20), (14, 1))
    page.wait_for_function("() => scrollY > 0")
    swipe(page, (10, 60), (10, 30))
    assert boxes_after(page, lambda: page.fill("#text", "red")) == moved


@pytest.mark.parametrize("width", [320, 360])
def test_nothing_overflows_a_small_phone(visit, serve, grounder, examples, tmp_path, width):
    page = visit(serve(grounder, examples), **phone(width))
    upload(page, tmp_path)
    page.click("#next")
    expect(page.locator("#set-aside")).to_be_visible()
    boxes_after(page, lambda: page.fill("#text", f"{TEXT} {'x' * 60}"))
    page.evaluate("document.querySelectorAll('details').forEach((one) => (one.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_an_upload_and_its_boxes_come_back_and_edits_are_undone(
    visit, serve, grounder, examples, tmp_path
):
    page = visit(serve(grounder, examples))
    upload(page, tmp_path)
    expect(page.locator("#number")).to_have_value("")
    proposed = boxes_after(page, lambda: page.fill("#text", TEXT))
    drawn = boxes_after(page, lambda: drag(page, (4, 40), (20, 58)))
    boxes_after(page, lambda: page.press("#number", "ArrowUp"))
    boxes_after(page, lambda: page.click("#next"))
    expect(page.locator("#set-aside")).to_contain_text("Your upload is set aside")
    assert boxes_after(page, lambda: page.click("#bring-back")) == drawn
    expect(page.locator("#set-aside")).to_be_hidden()
    assert boxes_after(page, lambda: page.keyboard.press("Control+z")) == proposed
    expect(page.locator("#undo")).to_be_disabled()


def test_a_scene_number_out_of_range_is_named_and_the_verdict_goes(
    visit, serve, grounder, examples
):
    page = visit(serve(grounder, examples))
    expect(page.locator("#verdict")).not_to_be_empty()
    last = len({example.scene for example in examples}) - 1
    page.fill("#number", str(last + 1))
    page.press("#number", "Enter")
    expect(page.get_by_role("alert")).to_contain_text(f"from 0 to {last}")
    expect(page.locator("#verdict")).to_be_empty()
    page.click("#previous")
    expect(page.locator("#number")).to_have_value(str(last))
    expect(page.locator("#verdict")).not_to_be_empty()


@pytest.mark.parametrize("kind", ["photograph", "blank"])
def test_a_picture_without_boxes_gets_no_verdict(visit, serve, grounder, tmp_path, kind):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    Image.fromarray(noise * (kind == "photograph")).save(tmp_path / "a.png")
    page = visit(serve(grounder))
    page.set_input_files("#file", tmp_path / "a.png")
    page.locator("#utterances button").first.click()
    assert page.input_value("#text") in grounder.info.utterances
    expect(page.locator("#answer")).to_contain_text("Can't tell: this picture has no boxes")
    expect(page.locator("#verdict")).to_be_empty()
    assert boxes_after(page, lambda: drag(page, (4, 40), (20, 58))) == [[4, 40, 20, 58]]


def test_a_doubt_leads_and_the_guess_follows(visit, serve, grounder, tmp_path):
    page = visit(serve(grounder))
    upload(page, tmp_path)
    page.fill("#text", "there is a purple square")
    expect(page.locator("#verdict")).to_have_text("? Can't tell")
    expect(page.locator(".gl-doubts")).to_contain_text("never learned the word “purple”")
    expect(page.locator(".gl-guess")).to_contain_text("Best guess")
    expect(page.locator("#naming")).to_be_hidden()


def test_boxes_have_names_for_a_model_that_reads_them(
    visit, serve, grounder, examples, tmp_path, monkeypatch
):
    monkeypatch.setattr(type(grounder.info), "reads_names", True)
    heard, verify = [], Grounder.verify
    monkeypatch.setattr(
        Grounder, "verify", lambda *all: heard.append(all[1].scene.names) or verify(*all)
    )
    page = visit(serve(grounder, examples))
    expect(page.locator(".gl-box").first).to_contain_text(examples[0].scene.names[0])
    upload(page, tmp_path)
    expect(page.locator("#name")).to_be_disabled()
    page.locator(".gl-box").nth(1).press("Enter")
    boxes_after(page, lambda: page.keyboard.type("<b>tea cup"))
    expect(page.locator(".gl-box").nth(1)).to_contain_text("#1 <b>tea cup")
    page.keyboard.press("Enter")
    boxes_after(page, lambda: page.keyboard.press("ArrowDown"))
    assert heard[-1] == ("", "<b>tea cup", "")
    page.click("#undo")
    expect(page.locator(".gl-box").nth(1)).to_contain_text("tea cup")
    page.click("#undo")
    expect(page.locator(".gl-box").nth(1)).not_to_contain_text("<b>")


def test_boxes_follow_a_detector_that_looks_again(visit, serve, grounder, tmp_path, monkeypatch):
    verify, found = Grounder.verify, Scene(image=picture(), boxes=BOXES[:2])
    monkeypatch.setattr(
        Grounder,
        "verify",
        lambda self, _, text: replace(verify(self, found, text), box_source="detected"),
    )
    page = visit(serve(grounder))
    upload(page, tmp_path)
    boxes_after(page, lambda: page.fill("#text", TEXT))
    expect(page.locator(".gl-box")).to_have_count(2)


def test_steps_mark_the_pictures_boxes(visit, serve, grounder, tmp_path, monkeypatch):
    monkeypatch.setattr(Grounder, "verify", lambda *_: displayable(worked_answer(), "verify"))
    page = visit(serve(grounder))
    upload(page, tmp_path)
    page.fill("#text", EVERY_TEXT)
    expect(page.locator(".gl-box")).to_have_text(["counted #0", "counter-example #1", "counted #2"])
    expect(page.locator(".gl-reason")).to_contain_text("Counted 2 of 3")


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
    intercept_first(page, "**/verify*", held.append)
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
    intercept_first(page, "**/verify*", lambda route: route.fulfill(status=404, json={}))
    with page.expect_request("**/scenes*"):
        page.fill("#text", "red")
    expect(page.locator(".gl-word")).to_have_text(["red"])


def test_a_file_that_is_no_picture_is_named_and_the_scene_stays(visit, serve, grounder, tmp_path):
    page = visit(serve(grounder), expected_error="422")
    upload(page, tmp_path)
    boxes_after(page, lambda: page.fill("#text", TEXT))
    page.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": b"text"})
    expect(page.get_by_role("alert")).to_contain_text("a.png: This is not a picture")
    expect(page.locator("#verdict")).to_be_empty()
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


def test_questions_about_uploaded_holders(visit, serve):
    rows, scene = list(mixed_rows(12)), trays(1, 2)
    page = visit(serve(Grounder.train(rows, model=HOLDING, config={"steps": 2}), rows))
    page.locator("#sentences button", has_text="how many").click()
    expect(page.get_by_label("Ask")).to_be_checked()
    content = json.dumps({"objects": scene.objects, "parents": scene.parents}).encode()
    page.set_input_files("#file", {"name": "a.json", "mimeType": "text/json", "buffer": content})
    expect(page.locator("#number")).to_have_value("")
    expect(page.locator(".gl-guess")).to_contain_text("Best guess: 3")
    expect(page.locator("#stage .gl-holder")).to_contain_text(["holds 1", "holds 2"])


def test_holders_survive_an_edit_of_the_boxes(visit, serve, grounder, examples):
    scene = Scene(image=picture(), boxes=BOXES, parents=[None, 2, None])
    page = visit(serve(grounder, [replace(examples[0], scene=scene)]))
    page.locator(".gl-box").first.click()
    with page.expect_request("**/verify*") as request:
        page.click("#delete")
    assert request.value.post_data_json["parents"] == [1, None]


def test_english_answers_about_an_upload_once_a_box_is_named(visit, serve, tmp_path):
    page = visit(serve(Grounder.load("english")))
    upload(page, tmp_path)
    for region, name in enumerate(["cup", "cup", "fork"]):
        page.locator(".gl-box").nth(region).focus()
        page.fill("#name", name)
        page.press("#name", "Enter")
    page.fill("#text", "how many cups are there?")
    expect(page.locator("#verdict")).to_contain_text("2")
