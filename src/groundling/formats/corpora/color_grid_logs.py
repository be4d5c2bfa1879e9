"""The colour-grid game's own logs, as its authors published them in their `ltprg` repository.

Each game has a tab-separated file in each of state/, utterance/ and action/, whose last column
is JSON.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from groundling.errors import GroundlingError
from groundling.files.reading import located, parse_json, read_json, read_lines
from groundling.formats.documents import Record, validated

logger = logging.getLogger(__name__)

_LOGS = Path("csv/colorGrids/raw")
_SPLIT = Path("splits/colorGrids_merged")
_EXCLUSIONS = Path("json/colorGrids/raw/cleaning.txt")
_MESSAGE_SEPARATOR = " . "
_FULL_STOP = "~~~"

_Event = TypeVar("_Event", bound=Record)
_Key = tuple[str, str]
"""The game and the round."""


class _Shape(Record):
    color: Any


class _Grid(Record):
    shapes: list[_Shape]


class _Condition(Record):
    name: str


class _State(Record):
    objs: list[_Grid]
    target: int
    listenerOrder: list[int]
    condition: _Condition | None = None


class _Utterance(Record):
    sender: str
    contents: str


class _Action(Record):
    lClicked: int
    """A place in the listener's order."""


class _Split(Record):
    parts: dict[str, dict[str, Any]]


def find_logs(folder: Path) -> list[Path]:
    """The folders that hold a state/, in the repository or in any folder on the way to them."""
    way = (Path("examples/games") / _LOGS).parts
    deeper = (folder.joinpath(*way[start:]) for start in range(len(way)))
    raw = next(filter(Path.is_dir, deeper), folder)
    return [one for one in (raw, *sorted(raw.glob("*"))) if (one / "state").is_dir()]


def logged_rounds(folders: Sequence[Path]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each round's source, published part and fields, with the grids in the listener's order."""
    said: dict[_Key, list[str]] = defaultdict(list)
    for _, key, message in _events(folders, "utterance", _Utterance):
        if message.sender == "speaker":
            said[key].append(" ".join(message.contents.replace(_FULL_STOP, ".").split()))
    clicks = {key: action.lClicked for _, key, action in _events(folders, "action", _Action)}
    states = {key: (source, state) for source, key, state in _events(folders, "state", _State)}
    parts, excluded = _parts(folders[0]), _exclusions(folders[0])
    kept = [
        key
        for key in states
        if key in clicks and not {key, (key[0], "*")} & excluded and (not parts or key[0] in parts)
    ]
    if len(kept) < len(states):
        logger.info(
            "Dropped %d rounds that have no click, or that the authors left out.",
            len(states) - len(kept),
        )
    for key in kept:
        source, state = states[key]
        order = state.listenerOrder
        if sorted(order) != list(range(len(state.objs))) or state.target not in order:
            raise GroundlingError(
                f"{source}: `listenerOrder` must list each grid once, and `target` be one of them"
            )
        fields = {
            "game": key[0],
            "round": key[1],
            "text": _MESSAGE_SEPARATOR.join(filter(None, said[key])),
            "grids": [[shape.color for shape in state.objs[grid].shapes] for grid in order],
            "target": order.index(state.target),
            "condition": state.condition and state.condition.name,
            "listener_right": clicks[key] == order.index(state.target),
        }
        yield source, parts.get(key[0], ""), fields


def _events(
    folders: Sequence[Path], kind: str, shape: type[_Event]
) -> Iterator[tuple[str, _Key, _Event]]:
    adapter = TypeAdapter(shape)
    for folder in folders:
        if not (folder / kind).is_dir():
            raise GroundlingError(f"{folder} has no folder {kind}/; copy it beside state/")
        for path in sorted((folder / kind).glob("[!.]*.csv")):
            header: list[str] = []
            # The JSON has bare quotes, which a CSV reader would take for its own.
            for number, line in enumerate(read_lines(path), start=1):
                source, cells = f"{path}, row {number}", line.strip().split("\t", len(header) - 1)
                if not line.strip() or cells == header:
                    continue
                if not header and {"gameid", "roundNum"} <= set(cells):
                    header = cells
                    continue
                if len(cells) != len(header):
                    raise GroundlingError(
                        f"{source}: expected tab-separated cells under a header with `gameid` and "
                        "`roundNum`; give the log as the game wrote it"
                    )
                with located(source):
                    event = parse_json(cells[-1])
                key = cells[header.index("gameid")], cells[header.index("roundNum")]
                yield source, key, validated(adapter, event, source, kind)


def _in_repository(logs: Path, file: Path) -> Path | None:
    """The authors' file, if the logs lie where they do in the repository."""
    for folder in (logs.resolve(), *logs.resolve().parents):
        if folder.match(_LOGS.as_posix()):
            path = folder.parents[len(_LOGS.parts) - 1] / file
            return path if path.is_file() else None
    return None


def _parts(logs: Path) -> dict[str, str]:
    if not (path := _in_repository(logs, _SPLIT)):
        logger.info(f"There is no {_SPLIT}, so the games have no split; `split` can make one.")
        return {}
    split = validated(TypeAdapter(_Split), read_json(path), path, "split")
    return {game: part for part, games in split.parts.items() for game in games}


def _exclusions(logs: Path) -> set[_Key]:
    """A line has a batch, a game and any rounds to leave out, with commas, or * for all."""
    path = _in_repository(logs, _EXCLUSIONS)
    lines = [line.split() for line in read_lines(path)] if path else []
    return {(words[1], one) for words in lines if len(words) > 2 for one in words[2].split(",")}
