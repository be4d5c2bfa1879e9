"""The release's two tables, as forced choices among three pictures."""

import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from groundling.data.checks import check_pictures
from groundling.data.schema import Example, Scene
from groundling.data.tables import read_table
from groundling.errors import GroundlingError
from groundling.files.reading import located
from groundling.formats.corpora.chairs.release import Release, bare_id
from groundling.formats.corpora.chairs.text import prepared

logger = logging.getLogger(__name__)

MAX_TOKENS = 33
CHAIRS = ("chair_a", "chair_b", "chair_c")
STIMULI = ("stimulus_a", "stimulus_b", "stimulus_c")
MESSAGE_COLUMNS = (
    "game_id",
    "trial_num",
    "chat_time",
    *CHAIRS,
    "target_chair",
    "context_condition",
    "correct",
    "text",
)
ZERO_SHOT_COLUMNS = ("stimulus_class", *STIMULI, "target", "utterance")
_PLACES = {"0": 0, "1": 1, "2": 2, "a": 0, "b": 1, "c": 2}
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_CONDITIONS = {"far": "easy", "close": "hard"}

_Cells = Mapping[str, str]


def read_trials(
    release: Release, spellings: Mapping[str, str], *, all_trials: bool = False
) -> list[Example]:
    """A row for each trial, with its game as its group and no split yet."""
    trials: dict[tuple[str, str], list[tuple[float, str, _Cells]]] = {}
    for source, cells in _rows(release.messages, MESSAGE_COLUMNS):
        with located(source):
            key = (_filled(cells, "game_id"), _whole(_filled(cells, "trial_num")))
            trials.setdefault(key, []).append((_time(cells), source, cells))
    scenes = _Scenes()
    examples = []
    dropped: Counter[str] = Counter()
    for (game, trial), messages in trials.items():
        messages.sort(key=lambda message: message[0])
        _, source, cells = messages[0]
        tokens = prepared((said["text"] for _, _, said in messages), spellings)
        with located(source):
            correct = _truth(cells)
            if reason := _reason_to_drop(tokens, correct, all_trials):
                dropped[reason] += 1
                continue
            chairs = [bare_id(_filled(cells, column)) for column in CHAIRS]
            scene, target = scenes.of(chairs, _place(cells, "target_chair"), release.chair_picture)
        condition = cells["context_condition"].lower()
        examples.append(
            Example(
                scene,
                " ".join(tokens),
                target=target,
                group=game,
                id=f"{game}/{trial}",
                tags=[_CONDITIONS.get(condition, condition)] if condition else [],
                annotations={"human_correct": correct},
                source=source,
            )
        )
    for reason, count in dropped.items():
        logger.info(f"Dropped {count:,} of {len(trials):,} trials {reason}.")
    if not examples:
        raise GroundlingError(f"{release.messages} has no trial to keep")
    return examples


def read_zero_shot(release: Release, spellings: Mapping[str, str]) -> list[Example]:
    """Test rows about other furniture, each tagged with its class."""
    scenes = _Scenes()
    examples = []
    counts: Counter[str] = Counter()
    for source, cells in _rows(release.zero_shot, ZERO_SHOT_COLUMNS):
        with located(source):
            kind = _name(_filled(cells, "stimulus_class").lower())
            pieces = [_filled(cells, column) for column in STIMULI]
            picture_of = partial(release.zero_shot_picture, kind)
            scene, target = scenes.of(pieces, _place(cells, "target"), picture_of)
        counts[kind] += 1
        if text := " ".join(prepared([cells["utterance"]], spellings)):
            key = f"{kind}/{counts[kind]}"
            examples.append(
                Example(scene, text, target=target, split="test", id=key, tags=kind, source=source)
            )
    if not examples:
        raise GroundlingError(f"{release.zero_shot} has no utterance; unzip it again, or remove it")
    if silent := counts.total() - len(examples):
        logger.info(f"Dropped {silent:,} zero-shot trials without a word.")
    return examples


class _Scenes:
    """One scene for each triplet, in the order of its ids, which cannot give the target away."""

    def __init__(self) -> None:
        self.known: dict[tuple[Path, ...], Scene] = {}

    def of(
        self, pieces: Sequence[str], target: int, picture_of: Callable[[str], Path]
    ) -> tuple[Scene, int]:
        if len(set(pieces)) < len(pieces):
            raise GroundlingError("two of the three candidates are the same; give each its own id")
        ordered = sorted(map(_name, pieces))
        pictures = tuple(map(picture_of, ordered))
        if pictures not in self.known:
            self.known[pictures] = Scene(images=pictures)
            check_pictures(self.known[pictures])
        return self.known[pictures], ordered.index(pieces[target])


def _reason_to_drop(tokens: Sequence[str], correct: bool, all_trials: bool) -> str | None:
    if not tokens:
        return "without a word"
    if all_trials:
        return None
    if not correct:
        return "that the listener got wrong"
    return f"of more than {MAX_TOKENS} tokens" if len(tokens) > MAX_TOKENS else None


def _rows(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, _Cells]]:
    def plain(heading: str) -> str:
        return re.sub(r"[\s-]+", "_", heading.lower())

    table = read_table(path, lambda heading: plain(heading) in columns)
    header = [*map(plain, table.header)]
    for name in columns:
        if header.count(name) != 1:
            raise GroundlingError(
                f"{path}, row {table.header_row}: there are {header.count(name)} columns named "
                f"`{name}`; the header needs one each of {', '.join(columns)}"
            )
    places = {name: header.index(name) for name in columns}
    for number, cells in table.rows:
        yield f"{path}, row {number}", {name: cells[place] for name, place in places.items()}


def _filled(cells: _Cells, column: str) -> str:
    if not cells[column]:
        raise GroundlingError(f"`{column}` is empty; fill it in, or remove the row")
    return cells[column]


def _name(written: str) -> str:
    if not re.fullmatch(r"\w[\w .-]*", written):
        raise GroundlingError(f"{written!r:.80} is not the name of a picture's folder; give an id")
    return written


def _whole(written: str) -> str:
    """Data frames write whole numbers as 7.0."""
    return re.sub(r"(?<=\d)\.0+$", "", written)


def _place(cells: _Cells, column: str) -> int:
    place = _PLACES.get(_whole(cells[column].lower()))
    if place is None:
        raise GroundlingError(f"`{column}` is {cells[column]!r:.40}; give 0, 1 or 2, or a, b or c")
    return place


def _truth(cells: _Cells) -> bool:
    truth = _TRUTHS.get(_whole(cells["correct"].lower()))
    if truth is None:
        raise GroundlingError(f"`correct` is {cells['correct']!r:.40}; give True or False")
    return truth


def _time(cells: _Cells) -> float:
    try:
        time = float(cells["chat_time"])
    except ValueError:
        time = math.nan
    if not math.isfinite(time):
        raise GroundlingError(f"`chat_time` is {cells['chat_time']!r:.40}; give a number")
    return time
