import pytest

from groundling import Grounder
from tests.models.english.site_photo import drawn


@pytest.fixture(scope="session")
def english():
    return Grounder.load("english")


@pytest.fixture
def site(tmp_path):
    return drawn(tmp_path / "site.png")


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    def refuse(_, name, *__):
        pytest.fail(f"{name} was fetched")

    monkeypatch.setattr("groundling.encoders.hub.HubModel.__init__", refuse)
