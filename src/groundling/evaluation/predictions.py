"""Any system's answers, read from a file and joined to the rows that they answer."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

from groundling.data.reading import numbered_rows
from groundling.data.rows import example_from_row, field_name
from groundling.data.schema import Example, check_answer
from groundling.data.splits import for_scoring
from groundling.data.tables import TABLE_SUFFIXES, read_table
from groundling.encoders.text.tokens import tokenize
from groundling.errors import GroundlingError
from groundling.evaluation.report import Evaluation, evaluate
from groundling.files.paths import is_file
from groundling.files.reading import located, parse_json
from groundling.inference.answer import Answer
from groundling.inference.withholding import is_withheld
from groundling.runtime.doubt import Doubt, DoubtKind

logger = logging.getLogger(__name__)

_LISTS = ("candidate_probabilities", "candidate_fits", "referents", "unknown_words")
_ANSWERS = ("verdict", "probability", "referent", *_LISTS[:3], "answer")
_FIELDS = ("id", "text", *_ANSWERS, "answer_probability", "unknown_words", "doubts")
_NO_ANSWER = Answer(None, None, None, None, None, None, unknown_words=[])


@dataclass(frozen=True)
class _Prediction:
    place: str
    fields: Mapping[str, Any]


def evaluate_predictions(path: Path, examples: Sequence[Example], split: str | None) -> Evaluation:
    """The file answers every row of `examples`, or those of the split that is scored."""
    name, scored = for_scoring(examples, split)
    predictions = list(_read(path))
    if not predictions:
        raise GroundlingError(f"{path} has no rows")
    has_ids = all("id" in one.fields for one in predictions)
    if has_ids and all(row.id is not None for row in scored):
        joined = _by_id(path, predictions, examples, scored)
    else:
        joined = _in_order(path, predictions, examples, scored, name)
        if has_ids and all(row.id is None for row in scored):
            logger.warning(f"{path} has ids but the data has none, so rows are joined in order")
    answers = []
    for example in scored:
        with located(joined[example].place):
            _check_same_row(joined[example].fields, example)
            answers.append(_answer(joined[example].fields, example))
    return evaluate(name, scored, answers)


def _read(path: Path) -> Iterator[_Prediction]:
    if not is_file(path):
        raise GroundlingError(f"--predictions {path}: there is no such file")
    is_table = path.suffix.lower() in TABLE_SUFFIXES
    for number, row in _table_rows(path) if is_table else numbered_rows(path):
        place = f"{path}, row {number}"
        if not isinstance(row, dict):
            raise GroundlingError(
                f'{place}: expected one JSON object, such as {{"verdict": true}}, not {row!r:.40}'
            )
        fields = {field_name(key): value for key, value in row.items() if value not in (None, "")}
        yield _Prediction(place, fields)


def _table_rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    table = read_table(path, lambda heading: field_name(heading) in _FIELDS)
    headings = [field_name(heading) for heading in table.header]
    place = f"{path}, row {table.header_row}"
    if not set(headings).intersection(_ANSWERS):
        raise GroundlingError(f"{place}: no column is headed {' or '.join(_ANSWERS)}; rename one")
    for name in _FIELDS:
        if headings.count(name) > 1:
            raise GroundlingError(f"{place}: the column `{name}` is repeated; keep one")
    for number, cells in table.rows:
        yield number, dict(zip(headings, cells, strict=True))


def _by_id(
    path: Path,
    predictions: Sequence[_Prediction],
    examples: Sequence[Example],
    scored: Sequence[Example],
) -> dict[Example, _Prediction]:
    known = {str(row.id): row for row in examples if row.id is not None}
    joined: dict[Example, _Prediction] = {}
    for prediction in predictions:
        key = prediction.fields["id"]
        row = known.get(str(key)) or known.get(_plain_id(key))
        if row is None:
            raise GroundlingError(
                f"{prediction.place}: no row of the data has the id {key!r:.60}; check that these "
                "are answers to this data, or remove the row"
            )
        if (first := joined.setdefault(row, prediction)) is not prediction:
            raise GroundlingError(
                f"{prediction.place}: the id {key!r:.60} is repeated from {first.place}; keep one"
            )
    if missing := [row for row in scored if row not in joined]:
        raise GroundlingError(
            f"{path} has no answer for {len(missing):,} of the {len(scored):,} scored rows, such "
            f"as the id {missing[0].id!r}; answer every one, or choose another --split"
        )
    return joined


def _in_order(
    path: Path,
    predictions: Sequence[_Prediction],
    examples: Sequence[Example],
    scored: Sequence[Example],
    split: str,
) -> dict[Example, _Prediction]:
    of_split = [row for row in examples if (row.split or "train") == split]
    for rows in (examples, of_split, scored):
        if len(rows) == len(predictions):
            return dict(zip(rows, predictions, strict=True))
    raise GroundlingError(
        f"{path} has {len(predictions):,} answers, but the data has {len(examples):,} rows, of "
        f"which {len(scored):,} are scored; give one answer for each, in order, or give every row "
        "of both files an `id`"
    )


def _plain_id(key: object) -> str:
    """Data frames write whole numbers as 7.0."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", str(key).strip())


def _check_same_row(fields: Mapping[str, Any], example: Example) -> None:
    """A file that was sorted, or made for other data, would otherwise just score badly."""
    checks: tuple[tuple[str, Callable[[str], object]], ...] = (
        ("id", _plain_id),
        ("text", tokenize),
    )
    for name, plain in checks:
        given, own = fields.get(name), getattr(example, name)
        if given is not None and own is not None and plain(str(given)) != plain(str(own)):
            raise GroundlingError(
                f"its `{name}` is {given!r:.80}, but it is joined to {example.source}, which has "
                f"{own!r:.80}; give answers to this data, in its order or with its ids"
            )


def _answer(fields: Mapping[str, Any], example: Example) -> Answer:
    """Only the fields that this row is scored on are read. A decision overrides probabilities."""
    unknown = _list(fields, "unknown_words") or []
    answer = replace(
        _NO_ANSWER, unknown_words=[str(word) for word in unknown], doubts=_doubts(fields)
    )
    if is_withheld(answer) and not any(name in fields for name in _ANSWERS):
        return answer
    if example.answer is not None:
        if "answer" not in fields:
            raise GroundlingError(
                f"there is no `answer`, so {example.source} cannot be scored; give one"
            )
        chance = fields.get("answer_probability")
        chance = None if chance is None else _probability(chance)
        return replace(answer, answer=check_answer(fields["answer"]), answer_probability=chance)
    if example.label is not None:
        truth = _probability(fields["probability"]) if "probability" in fields else None
        if "verdict" in fields:
            verdict = _as_supervision(example, "label", fields["verdict"], "verdict")
            return replace(answer, verdict=verdict, probability=truth)
        if truth is None:
            raise _lacking(example, "verdict", "probability")
        return replace(answer, verdict=truth > 0.5, probability=truth)
    if isinstance(example.target, int):
        shares = _per_candidate(fields, "candidate_probabilities", example)
        if "referent" in fields:
            referent = _as_supervision(example, "target", fields["referent"], "referent")
            return replace(answer, referent=referent, candidate_probabilities=shares)
        if shares is None:
            raise _lacking(example, "referent", "candidate_probabilities")
        return replace(answer, referent=shares.index(max(shares)), candidate_probabilities=shares)
    fits = _per_candidate(fields, "candidate_fits", example)
    if "referents" in fields:
        referents = _as_supervision(example, "target", _list(fields, "referents"), "referents")
        return replace(answer, referents=list(referents), candidate_fits=fits)
    if fits is None:
        raise _lacking(example, "referents", "candidate_fits")
    return replace(
        answer, referents=[i for i, fit in enumerate(fits) if fit > 0.5], candidate_fits=fits
    )


def _doubts(fields: Mapping[str, Any]) -> list[Doubt]:
    """As `predict` writes them, or as text that names their kinds. Anything else is not ours."""
    given = fields.get("doubts")
    if isinstance(given, list):
        given = " ".join(str(one.get("kind") if isinstance(one, dict) else one) for one in given)
    return [Doubt(kind, "") for kind in get_args(DoubtKind) if kind in str(given)]


def _as_supervision(example: Example, field: str, value: object, name: str) -> Any:
    """An answer may be spelt in any way that the `label` or `target` could be."""
    try:
        row = example_from_row({"text": example.text, field: value}, example.scene, "")
        if type(getattr(row, field)) is type(getattr(example, field)):
            return getattr(row, field)
    except GroundlingError:
        pass
    expected = {
        "verdict": "true or false",
        "referent": f"one index below {example.scene.region_count}, counted from 0",
        "referents": f"a list of indices below {example.scene.region_count}, counted from 0",
    }
    raise GroundlingError(f"`{name}` must be {expected[name]}, not {value!r:.60}")


def _list(fields: Mapping[str, Any], name: str) -> list[Any] | None:
    value = fields.get(name)
    if isinstance(value, str) and value.startswith("["):
        with located(f"in `{name}`"):
            value = parse_json(value)
    if value is not None and not isinstance(value, list):
        raise GroundlingError(f"`{name}` must be a list in brackets, not {value!r:.60}")
    return value


def _per_candidate(fields: Mapping[str, Any], name: str, example: Example) -> list[float] | None:
    values = _list(fields, name)
    if values is not None and len(values) != example.scene.region_count:
        raise GroundlingError(
            f"`{name}` has {len(values)} entries, but {example.source} has "
            f"{example.scene.region_count} candidates; give one for each"
        )
    return None if values is None else [*map(_probability, values)]


def _probability(value: object) -> float:
    try:
        # No probability has thousands, so a comma is a decimal one.
        number = float(str(value).replace(",", "."))
    except ValueError:
        number = -1
    if not 0 <= number <= 1:
        raise GroundlingError(f"a probability must be a number from 0 to 1, not {value!r:.60}")
    return number


def _lacking(example: Example, decision: str, probabilities: str) -> GroundlingError:
    return GroundlingError(
        f"there is neither `{decision}` nor `{probabilities}`, so {example.source} cannot be "
        "scored; give one of them"
    )
