import os
import pickle
from collections import OrderedDict
from random import Random

import numpy as np
import pytest

from groundling.errors import GroundlingError
from groundling.formats import plain_pickle
from groundling.formats.plain_pickle import read_pickles

# Python 2.7's cPickle at protocols 0, 1 and 2: a count, then {"caf\xe9": float32 [1.5, -2]}.
PYTHON_2 = [
    b"I1\n.(dp1\nS'caf\\xe9'\np2\ncnumpy.core.multiarray\n_reconstruct\np3\n(cnumpy\nndarray\np"
    b"4\n(I0\ntp5\nS'b'\ntRp6\n(I1\n(I2\ntp7\ncnumpy\ndtype\np8\n(S'f4'\np9\nI0\nI1\ntp10\nRp11"
    b"\n(I3\nS'<'\nNNNI-1\nI-1\nI0\ntp12\nbI00\nS'\\x00\\x00\\xc0?\\x00\\x00\\x00\\xc0'\ntbs.",
    b"K\x01.}q\x01U\x04caf\xe9q\x02cnumpy.core.multiarray\n_reconstruct\nq\x03(cnumpy\nndarray"
    b"\nq\x04(K\x00tq\x05U\x01btRq\x06(K\x01(K\x02tq\x07cnumpy\ndtype\nq\x08(U\x02f4q\tK\x00K"
    b"\x01tq\nRq\x0b(K\x03U\x01<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tq\x0cbI00\nU\x08\x00"
    b"\x00\xc0?\x00\x00\x00\xc0tbs.",
    b"\x80\x02K\x01.\x80\x02}q\x01U\x04caf\xe9q\x02cnumpy.core.multiarray\n_reconstruct\nq\x03c"
    b"numpy\nndarray\nq\x04K\x00\x85q\x05U\x01b\x87Rq\x06(K\x01K\x02\x85q\x07cnumpy\ndtype\nq"
    b"\x08U\x02f4q\tK\x00K\x01\x87q\nRq\x0b(K\x03U\x01<NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK"
    b"\x00tq\x0cb\x89U\x08\x00\x00\xc0?\x00\x00\x00\xc0tbs.",
]
ARRAYS = [
    np.arange(6, dtype=np.float32).reshape(2, 3),
    np.asfortranarray(np.arange(6, dtype=">i8").reshape(2, 3)),
    np.array([b"ab", b"c"]),
    np.array(["é", "ab"]),
    np.empty((0, 3)),
]


@pytest.fixture
def read(tmp_path):
    def run(content):
        (tmp_path / "file.pkl").write_bytes(content)
        return read_pickles(tmp_path / "file.pkl")

    return run


@pytest.mark.parametrize("content", PYTHON_2)
def test_python_2(read, content):
    count, named = read(content)
    assert count == 1 and named["café"].dtype == np.float32
    assert named["café"].tolist() == [1.5, -2]


@pytest.mark.parametrize("protocol", range(6))
def test_every_protocol(read, protocol):
    plain = {"a": [1, -(2**70), 0.5, None, True], 7: ("é", b"\xff", b"", ()), "o": OrderedDict(k=1)}
    content = pickle.dumps([plain, np.float32(2.5), ARRAYS, ARRAYS[0]], protocol)
    [(again, scalar, arrays, shared)] = read(content)
    assert again == plain and scalar == 2.5 and shared is arrays[0]
    for array, expected in zip(arrays, pickle.loads(content)[2], strict=True):
        np.testing.assert_array_equal(array, expected, strict=True)


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_nothing_is_called(read, tmp_path, protocol):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(GroundlingError, match=r"file\.pkl: it holds .*mkdir"):
        read(pickle.dumps({"a": MakesAFolder()}, protocol))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("value", [np.array([{}]), np.zeros(1, "f4,f4"), {(1, 2): 3}, {1}])
def test_other_things_are_refused(read, value):
    with pytest.raises(GroundlingError, match="only numbers, text"):
        read(pickle.dumps(value))


def test_memory_is_bounded_by_the_file(read, monkeypatch):
    assert read(b"\x80\x02Nr\xff\xff\xff\x7f.") == [None]  # The memo's 2,147,483,647th place.
    with pytest.raises(GroundlingError, match="cut off"):
        read(b"\x80\x04\x8e" + (2**40).to_bytes(8, "little") + b"abc.")
    reduced = np.zeros(1000).__reduce__()

    class SharesItsBytes:
        def __reduce__(self):
            return reduced

    with pytest.raises(GroundlingError, match="several times its own size"):
        read(pickle.dumps([SharesItsBytes() for _ in range(50)], 4))
    monkeypatch.setattr(plain_pickle, "MAX_INSTRUCTIONS", 100)
    with pytest.raises(GroundlingError, match="limit of 100 items"):
        read(pickle.dumps([None] * 200))


@pytest.mark.filterwarnings("ignore:.*escape sequence")
@pytest.mark.parametrize("content", [*PYTHON_2, pickle.dumps(ARRAYS, 5)], ids=range(4))
def test_damage_is_never_a_crash(read, content):
    for broken in (b"", content[:-1], b"<html>"):
        with pytest.raises(GroundlingError, match="cut off or damaged"):
            read(broken)
    random = Random(0)
    for _ in range(200):
        damaged = bytearray(content)
        damaged[random.randrange(len(content))] = random.randrange(256)
        try:
            read(damaged)
        except GroundlingError as error:
            assert "file.pkl" in str(error)
