"""The HTML file that a command may write."""

import mimetypes
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from groundling.errors import GroundlingError
from groundling.files.outputs import HTML_OPENING, staged_file


def staged_page(path: Path | None, *, force: bool) -> AbstractContextManager[Path | None]:
    if path is None:
        return nullcontext()
    kind = mimetypes.guess_type(f"page{path.suffix}")[0] or ""
    if kind.startswith("image/") or kind == "application/pdf":
        raise GroundlingError(
            f"{path} would hold HTML, which a {path.suffix} viewer cannot open; "
            f"name it {path.with_suffix('.html')}, and print it from a browser"
        )
    return staged_file(path, force=force, opening=HTML_OPENING)
