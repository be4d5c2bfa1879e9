"""HTML as a browser would read it."""

from html.parser import HTMLParser


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements = []
        self._texts = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self._texts.append(data)

    @property
    def text(self):
        return " ".join("".join(self._texts).split())

    def with_class(self, name):
        return [found for _, found in self.elements if name in found.get("class", "").split()]

    def assert_inert(self):
        """It runs nothing and fetches nothing."""
        for tag, attributes in self.elements:
            assert tag != "script"
            assert not any(name.startswith("on") for name in attributes)
            assert all(
                attributes.get(name, "data:").startswith("data:") for name in ("src", "href")
            )
