import threading
from contextlib import ExitStack

import pytest

from groundling.data.reading import read_examples
from groundling.grounder import Grounder
from groundling.web.app import create_app
from groundling.web.server import address, listen, server_for


@pytest.fixture
def grounder(pixel_model):
    return Grounder.load(pixel_model)


@pytest.fixture(scope="session")
def examples(pixel_data):
    return read_examples(pixel_data)


@pytest.fixture
def serve():
    """Starts a real server on a free loopback port, and returns its address."""
    with ExitStack() as stack:

        def start(grounder, examples=()):
            listener = stack.enter_context(listen("127.0.0.1", 0))
            server = server_for(create_app(grounder, examples))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return address(listener)

        yield start
