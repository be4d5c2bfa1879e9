"""`search` and `lexicon`: what a model's words pick out in a dataset."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from groundling.cli.options import (
    Data,
    Detector,
    Device,
    Force,
    Format,
    Images,
    Json,
    Model,
    TrustCode,
)
from groundling.cli.printing import print_json, print_table
from groundling.data.checks import picture_fault
from groundling.data.csv_export import export_csv
from groundling.data.reading import iter_examples
from groundling.data.schema import Example, check_text
from groundling.errors import GroundlingError
from groundling.files.archives import is_archive
from groundling.files.reading import located
from groundling.formats.recognising import DATASET, format_of
from groundling.formats.scenes_in import Listed, scenes_in

if TYPE_CHECKING:
    from groundling.retrieval.lexicon import Trial, WordScores
    from groundling.retrieval.scoring import Query, Scorer
    from groundling.retrieval.search import Hit

commands = typer.Typer()
logger = logging.getLogger(__name__)

_MEASURES = {
    "word_score": "the word's own score",
    "probability": "the probability that the text is true",
    "fit": "the probability that the text fits the region, in its scene",
    "uncalibrated_fit": "how well the text fits the region, in its scene (not a probability)",
}
_MOST_DOUBTED = 100
_SOURCES = {"word": "alone", "text": "in its scene"}
_REGION_COLUMNS = ("row", "id", "region", "description")
_CSV_OPENING = '"row","id","region","description"'.encode("utf-8-sig")


class Rank(StrEnum):
    SCENES = "scenes"
    REGIONS = "regions"


@commands.command()
def search(
    model: Model,
    data: Annotated[
        Path, typer.Argument(help="A dataset, a folder of pictures or a labelling tool's export.")
    ],
    text: Annotated[str, typer.Argument(help="A sentence, a phrase or one word, in quotes.")],
    top: Annotated[int, typer.Option(min=1, help="The number of results.")] = 12,
    rank: Annotated[
        Rank | None,
        typer.Option(help="What to rank.", show_default="scenes for a sentence, else regions"),
    ] = None,
    sheet: Annotated[Path | None, typer.Option(help="Draw the results, as .png or .jpg.")] = None,
    format: Format = None,
    images: Images = None,
    detector: Detector = None,
    as_json: Json = False,
    device: Device = "cpu",
    trust_code: TrustCode = False,
    force: Force = False,
) -> None:
    """Rank a dataset's scenes or regions by a text. Needs no sentences or labels."""
    from groundling.render.contact_sheet import save_sheet, staged_sheet

    check_text(text)
    with ExitStack() as stack:
        staged = stack.enter_context(staged_sheet(sheet, force=force)) if sheet else None
        from groundling.render.search_sheet import (
            describe_region,
            hit_reason,
            search_sheet,
        )
        from groundling.retrieval import search as ranker
        from groundling.retrieval.index import index_in_memory, open_index

        scorer = _scorer(model, device, trust_code)
        query = ranker.searchable(scorer, text)
        _warn_of_unknown([query])
        if _is_dataset(data, format) and images is None:
            index = open_index(scorer, data, detector, text)
        else:
            scratch = Path(stack.enter_context(TemporaryDirectory()))
            listed = scenes_in(data, format, images=images, unpack_to=scratch)
            index = index_in_memory(scorer, _readable(listed, scorer), detector, text)
        units: dict[Rank | None, ranker.Unit] = {Rank.SCENES: "scenes", Rank.REGIONS: "regions"}
        ranking = ranker.rank(scorer, index, query, top, units.get(rank))
        hits = ranking.hits
        _warn_of_doubts(scorer, query, hits, may_read=index.scenes_encoded > 0)
        if staged is not None:
            if not hits:
                raise GroundlingError(f"{data} has no regions, so there is nothing to draw")
            save_sheet(search_sheet(hits), staged)
    if sheet is not None:
        logger.info(f"Wrote the contact sheet to {sheet}")
    counts = {"scenes": len(index.regions.counts), "regions": len(index.regions.events)}
    if as_json:
        print_json(
            {"text": text, "ranked": ranking.unit, "measure": ranking.measure, **counts}
            | {"scenes_encoded": index.scenes_encoded, "unknown_words": query.unknown_words}
            | {"results": [*map(_result, hits)]}
        )
        return
    with_reasons = any(map(hit_reason, hits))
    print_table(
        f"The best of {counts[ranking.unit]:,} {ranking.unit}, by {_MEASURES[ranking.measure]}",
        ["score", *_REGION_COLUMNS, *["why"] * with_reasons],
        (
            [
                *(f"{hit.score:.3f}", hit.entry.row, _printable(hit.entry.id), hit.region),
                _printable(describe_region(hit.entry.scene, hit.region)),
                *[_printable(hit_reason(hit))] * with_reasons,
            ]
            for hit in hits
        ),
    )


@commands.command()
def lexicon(
    model: Model,
    data: Data,
    words: Annotated[
        list[str] | None, typer.Argument(help="By default the trial's words, or all for --csv.")
    ] = None,
    row: Annotated[
        int | None, typer.Option(min=1, help="Show the trial in this row, counted from 1.")
    ] = None,
    row_id: Annotated[str | None, typer.Option("--id", help="Show the trial with this id.")] = None,
    csv: Annotated[
        Path | None, typer.Option(help="Write each word's score on each region instead.")
    ] = None,
    as_json: Json = False,
    device: Device = "cpu",
    trust_code: TrustCode = False,
    force: Force = False,
) -> None:
    """Score words on their own: their correlations, a table for one trial, or a CSV file."""
    words = words or []
    for word in words:
        check_text(word)
    is_trial = row is not None or row_id is not None
    if sum(option is not None for option in (row, row_id, csv)) > 1 or (csv and as_json):
        raise GroundlingError("give only one of --row, --id and --csv, and --csv without --json")
    if not (words or is_trial or csv):
        raise GroundlingError("name some words, or a trial with --row or --id, or give --csv FILE")
    example = _find_row(data, row, row_id) if is_trial else None
    from groundling.retrieval import lexicon as tables
    from groundling.retrieval.index import open_index

    scorer = _scorer(model, device, trust_code)
    if example is not None:
        _warn_of_unknown(map(scorer.query, words or filter(None, [example.text])))
        with located(example.source):
            trial = tables.trial_table(scorer, example, words)
        _show_trial(trial, example, as_json)
        return
    queries = tables.queries(scorer, words)
    _warn_of_unknown(queries.values())
    if csv is not None:
        count = export_csv(_csv_rows(scorer, queries, data), csv, force=force, opening=_CSV_OPENING)
        print(f"Wrote the scores of {len(queries):,} words on {count:,} regions to {csv}")
        return
    regions = open_index(scorer, data).regions
    if not len(regions.events):
        raise GroundlingError(f"{data} has no regions to score")
    scores = tables.score_words(scorer, queries, regions)
    summaries, pairs = [*map(_summary, scores)], tables.correlations(scores)
    if as_json:
        correlations = [*map(asdict, pairs)]
        print_json(
            {"regions": len(regions.events), "words": summaries, "correlations": correlations}
        )
        return
    figures = ("least", "mean", "most")
    print_table(
        f"Scores on {len(regions.events):,} regions",
        ["word", "scored", *figures],
        ([s["word"], _SOURCES[s["source"]], *(f"{s[f]:.3f}" for f in figures)] for s in summaries),
    )
    if pairs:
        print_table(
            "Pearson correlations",
            ["word", "word", "r", "p"],
            (
                [one.first, one.second, "constant", None]
                if one.r is None
                else [
                    one.first,
                    one.second,
                    f"{one.r:+.3f}",
                    f"{one.p:.1e}" if one.p else "<1e-300",
                ]
                for one in pairs
            ),
        )


def _scorer(model: Path, device: str, trust_code: bool) -> "Scorer":
    from groundling.grounder import Grounder
    from groundling.retrieval.scoring import Scorer

    return Scorer(Grounder.load(model, device=device, trust_code=trust_code))


def _is_dataset(data: Path, format: str | None) -> bool:
    return not is_archive(data) and (not data.exists() or (format or format_of(data)) == DATASET)


def _readable(listed: Iterable[Listed], scorer: "Scorer") -> Iterator[Example]:
    for one in listed:
        scene = one.example.scene
        needs_pixels = scene.boxes is None or not scorer.card.reads_names
        if fault := one.error or picture_fault(scene, decode=needs_pixels):
            logger.warning("left out: %s", fault)
        else:
            yield one.example


def _warn_of_unknown(queries: Iterable["Query"]) -> None:
    if unknown := dict.fromkeys(word for query in queries for word in query.unknown_words):
        logger.warning(f"the model never saw: {', '.join(unknown)}")


def _warn_of_doubts(
    scorer: "Scorer", query: "Query", hits: Sequence["Hit"], *, may_read: bool
) -> None:
    """Of the leading results. A word on its own is scored by itself, and so has no form."""
    from groundling.inference.doubt_summary import DoubtTally

    tally, predictor, card = DoubtTally(), scorer.predictor, scorer.card
    hits = hits[:_MOST_DOUBTED]
    is_cheap = may_read or card.input_kind == "objects" or card.reads_names
    if is_cheap and not scorer.network.model.needs:
        answers = predictor.predict((Example(hit.entry.scene, query.text) for hit in hits), None)
        found = [answer.doubts for answer in answers]
    else:
        found = [predictor.doubter.of_text(query.words, "find")] * len(hits)
    for doubts in found:
        tally.add([d for d in doubts if len(query.words) > 1 or d.kind != "unfamiliar-form"])
    tally.warn()


def _printable(value: object) -> str:
    """Names come from other people's files, and must not steer the terminal."""
    text = "" if value is None else str(value)
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _result(hit: "Hit") -> dict[str, Any]:
    scene, region = hit.entry.scene, hit.region

    def of_region(values: Any) -> Any:
        return None if values is None or region is None else values[region]

    image = of_region(scene.images) or scene.image
    return {
        "score": hit.score,
        "row": hit.entry.row,
        "id": hit.entry.id,
        "region": region,
        "image": os.fspath(image) if isinstance(image, os.PathLike) else None,
        "box": of_region(scene.boxes),
        "object": of_region(scene.objects),
        "name": of_region(scene.names),
    } | ({} if hit.explanation is None else {"explanation": hit.explanation.to_dict()})


def _find_row(data: Path, row: int | None, row_id: str | None) -> Example:
    for example in iter_examples(data):
        if row is None and example.id is not None and str(example.id) == row_id:
            return example
        if row is not None and str(example.source).endswith(f", row {row}"):
            return example
    if row is None:
        raise GroundlingError(f"no row of {data} has the id {row_id!r:.60}")
    raise GroundlingError(f"{data} has no trial in row {row}; rows are numbered as in an editor")


def _show_trial(trial: "Trial", example: Example, as_json: bool) -> None:
    from groundling.render.search_sheet import describe_region

    if as_json:
        words = [
            vars(one) | {"scores": one.scores.tolist(), "shares": one.shares.tolist()}
            for one in trial.words
        ]
        print_json(vars(trial) | {"words": words})
        return
    count = len(trial.words[0].scores if trial.words else trial.candidate_probabilities or ())
    targets = [trial.target] if isinstance(trial.target, int) else trial.target or ()
    rows = [["", "", *(_printable(describe_region(example.scene, n)) for n in range(count))]]
    for one in trial.words:
        cells = (f"{a:.2f} ({b:.2f})" for a, b in zip(one.scores, one.shares, strict=True))
        rows.append([_printable(one.word), _SOURCES[one.source], *cells])
    if trial.candidate_probabilities is not None:
        rows.append(["the whole text", "", *(f"({p:.2f})" for p in trial.candidate_probabilities)])
    print_table(
        f"{_printable(trial.text or example.source)}: each word's score (and share) by candidate",
        ["word", "scored", *(f"{n}{' (target)' * (n in targets)}" for n in range(count))],
        rows,
    )


def _summary(word: "WordScores") -> dict[str, Any]:
    figures = {"least": word.scores.min(), "mean": word.scores.mean(), "most": word.scores.max()}
    return {"word": word.word, "source": word.source} | {k: float(v) for k, v in figures.items()}


def _csv_rows(scorer: "Scorer", words: dict[str, "Query"], data: Path) -> Iterable[dict[str, Any]]:
    from groundling.render.search_sheet import describe_region
    from groundling.retrieval.index import open_index
    from groundling.retrieval.lexicon import scores_by_region

    columns = [*_REGION_COLUMNS, *(f"{query.source}:{word}" for word, query in words.items())]
    for entry, region, scores in scores_by_region(scorer, words, open_index(scorer, data)):
        cells = [entry.row, entry.id, region, describe_region(entry.scene, region), *scores]
        yield dict(zip(columns, cells, strict=True))
