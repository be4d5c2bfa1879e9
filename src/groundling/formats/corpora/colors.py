"""Colors in Context (Monroe, Hawkins, Goodman and Potts 2017; in Chinese, Monroe et al. 2018)."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from groundling.data.columns import key_in
from groundling.data.schema import Example, Scene
from groundling.data.tables import read_table
from groundling.errors import GroundlingError
from groundling.formats.corpora.color_features import ColorFeatures, plain_features

logger = logging.getLogger(__name__)

_FILE_NAME = "filteredCorpus.csv"
_CHIPS = ("click", "alt1", "alt2")
_REQUIRED = (
    "gameid",
    "roundNum",
    "contents",
    *(chip + part for chip in _CHIPS for part in ("Status", "ColH", "ColS", "ColL", "LocS")),
)
_OPTIONAL = ("role", "sender", "clkTime", "condition")
_CHINESE_ROLES = ("演说者", "倾听者")
_SPEAKERS = ("speaker", _CHINESE_ROLES[0])
_ROLES = ("speaker", "listener", *_CHINESE_ROLES)
_FIRST_TRAINING_GAME = "1124-1"
_FIRST_HELD_OUT_GAMES = ("2641-2", "5913-4")
_MESSAGE_SEPARATOR = " ~ "


class _Message(NamedTuple):
    source: str
    cells: Mapping[str, str]
    role: str
    text: str


@dataclass
class _Trial:
    first: _Message
    said: list[str] = field(default_factory=list)


def read_colors(path: Path, features: ColorFeatures = plain_features) -> list[Example]:
    """A forced choice for each round, from `filteredCorpus.csv` or the folder that holds it.

    The published training games are `train` and the last published part is `test`. A part in
    between is left out. Games that belong to no published split get none.
    """
    trials: dict[tuple[str, int | str], _Trial] = {}
    for message in _messages(_find_file(Path(path))):
        cells = message.cells
        trial = trials.setdefault((cells["gameid"], key_in(cells["roundNum"])), _Trial(message))
        # A second click in a round repeats its messages.
        same_click = cells.get("clkTime") == trial.first.cells.get("clkTime")
        if same_click and message.role in _SPEAKERS and message.text:
            trial.said.append(message.text)
    games = list(dict.fromkeys(game for game, _ in trials))
    chinese = any(trial.first.role in _CHINESE_ROLES for trial in trials.values())
    splits = _splits(games, chinese=chinese)
    kept = [trial for (game, _), trial in trials.items() if game in splits]
    examples = [_example(t, splits[t.first.cells["gameid"]], features) for t in kept if t.said]
    if not examples:
        raise GroundlingError(f"{path} has no round in which the speaker said anything")
    if len(kept) < len(trials):
        logger.info("Left out %d rounds of another held-out part.", len(trials) - len(kept))
    if len(examples) < len(kept):
        logger.info("Dropped %d rounds without a speaker's message.", len(kept) - len(examples))
    return examples


def _find_file(path: Path) -> Path:
    if path.is_file():
        return path
    if not path.is_dir():
        raise GroundlingError(f"{path} does not exist; give {_FILE_NAME} or its folder")
    if (path / _FILE_NAME).is_file():
        return path / _FILE_NAME
    found = sorted(path.glob(f"*/{_FILE_NAME}")) or sorted(path.glob("*.csv"))
    if len(found) != 1:
        choices = f"one of {', '.join(map(str, found))}" if found else "the file itself"
        raise GroundlingError(f"{path} holds no {_FILE_NAME}; give {choices}")
    return found[0]


def _messages(path: Path) -> Iterator[_Message]:
    known = {name.lower(): name for name in (*_REQUIRED, *_OPTIONAL)}
    table = read_table(path, lambda heading: heading.lower() in known)
    header = [known.get(heading.lower(), heading) for heading in table.header]
    for name in (*_REQUIRED, "sender" if "sender" in header else "role"):
        if header.count(name) != 1:
            raise GroundlingError(
                f"{path}, row {table.header_row}: there are {header.count(name)} columns named "
                f"`{name}`; give a file with the header of {_FILE_NAME}"
            )
    for number, row in table.rows:
        yield _message(f"{path}, row {number}", dict(zip(header, row, strict=True)))


def _message(source: str, cells: Mapping[str, str]) -> _Message:
    for column in ("gameid", "roundNum"):
        if not cells[column]:
            raise GroundlingError(f"{source}: `{column}` is empty; fill it in, or remove the row")
    sender = cells["sender"] if "sender" in cells else cells["role"]
    role = next((role for role in _ROLES if sender.lower().startswith(role)), None)
    if role is None:
        raise GroundlingError(f"{source}: the role is {sender!r}; use speaker or listener")
    # A few published rows have the message fused onto the sender, and NA in its place.
    fused = sender[len(role) :].replace('"', "").strip()
    text = fused if fused and cells["contents"] == "NA" else cells["contents"]
    return _Message(source, cells, role, text)


def _splits(games: Sequence[str], *, chinese: bool) -> dict[str, str | None]:
    """The split of each game that is kept."""
    if chinese and len(games) >= 3:
        starts = [len(games) // 3, 2 * len(games) // 3]
    else:
        starts = sorted(games.index(game) for game in _FIRST_HELD_OUT_GAMES if game in games)
    if starts:
        training: dict[str, str | None] = dict.fromkeys(games[: starts[0]], "train")
        return training | dict.fromkeys(games[starts[-1] :], "test")
    if _FIRST_TRAINING_GAME in games:
        return dict.fromkeys(games, "train")
    logger.info("These are not the published games, so they have no split; `split` can make one.")
    return dict.fromkeys(games)


def _example(trial: _Trial, split: str | None, features: ColorFeatures) -> Example:
    source, cells = trial.first.source, trial.first.cells

    def number(column: str, most: float) -> float:
        try:
            value = float(cells[column])
        except ValueError:
            value = math.nan
        if not 0 <= value <= most:
            raise GroundlingError(
                f"{source}: `{column}` is {cells[column]!r}; give a number from 0 to {most:g}"
            )
        return value

    # The file lists the clicked colour first, which would give the answer away.
    places = {number(chip + "LocS", len(_CHIPS)): chip for chip in _CHIPS}
    if len(places) < len(_CHIPS):
        raise GroundlingError(f"{source}: two colours have the same `LocS`; give each its own")
    chips = [places[place] for place in sorted(places)]
    statuses = [cells[chip + "Status"].lower() for chip in chips]
    if statuses.count("target") != 1:
        raise GroundlingError(f"{source}: exactly one `Status` must be target, not {statuses}")
    colors = [
        features(
            number(chip + "ColH", 360),
            number(chip + "ColS", 100) / 100,
            number(chip + "ColL", 100) / 100,
        )
        for chip in chips
    ]
    return Example(
        Scene(objects=[{"color": color} for color in colors]),
        _MESSAGE_SEPARATOR.join(trial.said),
        target=statuses.index("target"),
        split=split,
        group=cells["gameid"],
        id=f"{cells['gameid']}/{key_in(cells['roundNum'])}",
        tags=[cells["condition"]] if cells.get("condition") else [],
        annotations={"human_correct": statuses[chips.index("click")] == "target"},
        source=source,
    )
