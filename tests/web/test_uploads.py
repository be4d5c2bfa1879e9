import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from fastapi import HTTPException

from groundling.data.schema import Scene
from groundling.web.bodies import MAX_BODY_VALUES, SceneBody
from groundling.web.guard import Guard
from groundling.web.scenes import HeldScene
from groundling.web.uploads import uploaded_scene
from tests.data.test_images import HEIC

REQUEST = {"type": "http", "headers": [(b"host", b"localhost")]}


def test_a_heic_upload_is_upright():
    picture = uploaded_scene(SceneBody(image=HEIC)).image
    assert picture.point(lambda value: 255 * (value > 128)).getbbox() == (32, 0, 64, 64)


def test_pictures_are_encoded_on_one_thread_and_large_features_are_not_hoarded():
    threads = []

    def prepare(scene):
        threads.append(threading.get_ident())
        return SimpleNamespace(arrays={"values": np.zeros(2**21, np.uint8)})

    scenes = [HeldScene("key", Scene(image="a.png"), prepare) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(HeldScene.prepared, scenes))
    for boxes in ([[0, 0, 5, 5]], [[0, 0, 5, 5]], None):
        scenes[0].prepared(boxes)
    assert len(threads) == 6 and len(set(threads)) == 1


def requests_in_progress(body, count):
    """The most requests that the guard lets past their bodies at one time."""
    inside, counts = set(), []

    async def receive():
        return {"type": "http.request", "body": body}

    async def route(scope, receive, send):
        await receive()
        inside.add(receive)
        await asyncio.sleep(0)
        counts.append(len(inside))
        inside.remove(receive)

    async def all_at_once():
        guard = Guard(route, "localhost")
        await asyncio.gather(*(guard(REQUEST, receive, None) for _ in range(count)))

    asyncio.run(all_at_once())
    assert len(counts) == count
    return max(counts)


def test_only_large_bodies_wait_their_turn():
    assert requests_in_progress(b"a" * 2**20, 6) == 2
    assert requests_in_progress(b"a" * 100, 6) == 6


def test_a_body_of_very_many_values_is_refused_before_it_is_parsed():
    with pytest.raises(HTTPException, match="at most 2,500,000 values"):
        requests_in_progress(b"0," * (MAX_BODY_VALUES + 1), 1)
