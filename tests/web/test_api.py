import base64
import io
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import httpx
import numpy as np
import pytest
from PIL import Image

from groundling.data.schema import Scene
from groundling.web import bodies, guard, uploads
from groundling.web.guard import host_allowed
from groundling.web.scenes import SceneStore, UnknownScene
from groundling.web.server import listen
from tests.render.answers import BOXES, picture

TEXT = "a red square is above a blue circle"


def encoded(image, **options):
    buffer = io.BytesIO()
    image.save(buffer, "png", **options)
    return base64.b64encode(buffer.getvalue()).decode()


IMAGE = encoded(picture())
PHOTO = encoded(Image.fromarray(np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)))


@pytest.fixture
def client(serve, grounder, examples):
    with httpx.Client(base_url=serve(grounder, examples), trust_env=False, timeout=60) as client:
        yield client


@pytest.mark.parametrize("route", ["verify", "find"])
def test_replies_are_the_librarys_answers_and_fit_the_schema(client, grounder, route):
    reply = client.post(route, json={"image": IMAGE, "boxes": BOXES, "text": TEXT + " zorp"}).json()
    assert bodies.AnswerReply(**reply).model_dump(mode="json", exclude_unset=True) == reply
    expected = getattr(grounder, route)(Scene(image=picture(), boxes=BOXES), TEXT + " zorp")
    assert reply == {"scene": reply["scene"], **json.loads(json.dumps(expected.to_dict()))}
    assert "zorp" in reply["unknown_words"]


def test_a_reply_names_no_file_of_the_server(client):
    reply = client.post("verify", json={"scene": "0", "text": TEXT})
    assert reply.json()["boxes"] and ".png" not in reply.text


def test_health_and_openapi(client, grounder):
    health = client.get("health").json()
    assert (health["status"], health["words"]) == ("ok", grounder.words)
    paths = client.get("openapi.json").json()["paths"]
    assert set(paths) == {"/verify", "/find", "/ask", "/health", "/scenes", "/scenes/{scene}"}
    assert client.get("docs").status_code == 404


def test_a_picture_is_encoded_once_for_each_set_of_boxes(client, grounder, monkeypatch):
    prepare = Mock(wraps=grounder.prepare)
    monkeypatch.setattr(grounder, "prepare", prepare)

    def encodings():
        return sum(isinstance(call.args[0], Scene) for call in prepare.call_args_list)

    key = client.post("verify", json={"image": IMAGE, "text": TEXT}).json()["scene"]
    assert client.post("find", json={"image": IMAGE, "text": "a circle"}).json()["scene"] == key
    assert (
        client.post("find", json={"scene": key, "text": "red"}).json()["box_source"] == "proposed"
    )
    assert encodings() == 1
    for text in ("a square", "a circle"):
        reply = client.post("find", json={"scene": key, "boxes": BOXES[:1], "text": text}).json()
        assert reply["explanation"]["boxes"] == BOXES[:1]
    assert encodings() == 2


def test_the_cache_drops_the_least_recently_used_scene():
    store = SceneStore([], Mock(), cache_bytes=10 * 2**20)
    first, second = (store.add(bodies.SceneBody(objects=[{"n": n}])) for n in range(2))
    store.get(first.key)
    store.add(bodies.SceneBody(objects=[]))
    assert store.get(first.key) is first
    with pytest.raises(UnknownScene):
        store.get(second.key)


def test_the_datas_scenes_go_by_number(client, examples):
    scene = client.get("scenes/0").json()
    assert bodies.SceneReply(**scene).sentences[0].text == examples[0].text
    count = client.get("health").json()["scenes"]
    assert client.get(f"scenes/{count - 1}").status_code == 200
    assert client.get(f"scenes/{count}").status_code == 404


def test_a_photograph_can_be_sent_before_its_boxes(client):
    scene = client.post("scenes", json={"image": f"data:image/png;base64,{PHOTO}"}).json()
    assert (scene["size"], scene["boxes"]) == ([96, 96], None)
    question = {"scene": scene["scene"], "text": TEXT}
    assert "boxes" in client.post("verify", json=question).json()["detail"]
    assert client.post("verify", json=question | {"boxes": BOXES}).status_code == 200


def test_an_upload_is_turned_upright(client):
    exif = Image.Exif()
    exif[0x0112] = 6
    body = {"image": encoded(Image.new("RGB", (40, 20)), exif=exif), "boxes": []}
    assert client.post("scenes", json=body).json()["size"] == [20, 40]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"text": " "}, "empty"),
        ({"text": "a " * 251}, "at most 500"),
        ({"text": "\ud800"}, "`text`"),
        ({"txet": "a"}, "`txet`"),
        ({"image": None}, "exactly one"),
        ({"scene": "0"}, "exactly one"),
        ({"image": IMAGE[:120]}, "cannot read the picture"),
        ({"boxes": [[9, 9, 1, 1]]}, "reversed"),
        ({"boxes": [[0, 0, 1, float("nan")]]}, "finite"),
        ({"boxes": [[0, 0, 9, 9]] * 301}, "at most 300"),
        ({"image": None, "objects": [{"a": {"b": 1}}]}, "`a` of object 0"),
        ({"image": None, "objects": [{"a": 1}]}, "objects"),
    ],
)
def test_a_mistake_gets_its_cause(client, changes, cause):
    content = json.dumps({"image": IMAGE, "text": TEXT} | changes)
    reply = client.post("verify", content=content, headers={"content-type": "application/json"})
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]
    assert len(reply.content) < 400


def test_no_request_can_name_a_file(client, tmp_path):
    path = tmp_path / "private.png"
    picture().save(path)
    for body in ({"image": str(path)}, {"image": path.as_uri()}, {"images": [str(path)]}):
        assert "not a path" in client.post("scenes", json=body).json()["detail"]
    assert client.get(f"scenes/{path}").status_code == 404
    assert client.get("static/%2e%2e/app.py").status_code == 404


def test_size_limits(client, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_PIXELS", 64 * 64)
    assert client.post("scenes", json={"image": IMAGE}).status_code == 200
    for body in ({"image": PHOTO}, {"images": [IMAGE, IMAGE]}):
        assert "pixels" in client.post("scenes", json=body).json()["detail"]
    monkeypatch.setattr(guard, "MAX_BODY_BYTES", 1000)
    for content in (b" " * 1001, iter([b" " * 600] * 2)):
        assert client.post("verify", content=content).status_code == 413


def test_other_sites_are_refused(client):
    assert client.get("health", headers={"host": "other.example"}).status_code == 400
    assert client.post("scenes", headers={"origin": "http://other.example"}).status_code == 403


@pytest.mark.parametrize(
    ("header", "listening_on", "allowed"),
    [
        ("localhost:8000", "127.0.0.1", True),
        ("[::1]:8000", "::1", True),
        ("127.0.0.1.other.example", "127.0.0.1", False),
        ("192.0.2.7", "127.0.0.1", False),
        ("", "127.0.0.1", False),
        ("[", "127.0.0.1", False),
        ("192.0.2.7:8000", "0.0.0.0", True),
        ("other.example", "0.0.0.0", False),
        ("lab.example:8000", "Lab.example", True),
    ],
)
def test_host_names(header, listening_on, allowed):
    assert host_allowed(header, listening_on) == allowed


def test_sixteen_clients_each_get_their_own_answer(client, grounder):
    pictures = [picture().rotate(90 * turn) for turn in range(4)]
    jobs = [
        (pictures[n % 4], BOXES[: 1 + n % 3], " ".join(TEXT.split()[: 2 + n % 7]))
        for n in range(64)
    ]

    def ask(job):
        image, boxes, text = job
        body = {"image": encoded(image.copy()), "boxes": boxes, "text": text}
        return client.post("verify", json=body).json()

    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(ask, jobs))
    for (image, boxes, text), reply in zip(jobs, replies, strict=True):
        expected = grounder.verify(Scene(image=image, boxes=boxes), text)
        assert reply["probability"] == pytest.approx(expected.probability, abs=1e-6)
        assert (reply["explanation"]["text"], reply["explanation"]["boxes"]) == (text, boxes)


def test_the_command_listens_on_loopback_and_stops_quietly(pixel_model, pixel_data):
    command = [sys.executable, "-m", "groundling", "serve", pixel_model, "--data", pixel_data]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--port", "0"], **pipes) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            assert httpx.get(f"{url}/health", trust_env=False, timeout=60).json()["scenes"] > 0
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=60)[1]
            assert server.returncode == 0
        finally:
            server.kill()


def test_a_busy_port_is_a_plain_error(cli, pixel_model):
    with listen("127.0.0.1", 0) as taken:
        finished = cli("serve", pixel_model, "--port", taken.getsockname()[1])
    assert finished.code == 2
    assert "--port" in finished.err
