"""Examples for named boxes, split by split."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from os import PathLike
from random import Random

from groundling.data.schema import Example
from groundling.errors import GroundlingError
from groundling.worlds.describe.balance import Balance
from groundling.worlds.describe.lexicon import Lexicon
from groundling.worlds.describe.logical_forms import LOGICAL_KINDS, LogicalKind
from groundling.worlds.describe.logical_rows import LogicalWriter, Row
from groundling.worlds.describe.logical_wording import Wording
from groundling.worlds.describe.meaning import Claim, NounPhrase
from groundling.worlds.describe.names import NameParser, words
from groundling.worlds.describe.sampling import Sampler
from groundling.worlds.describe.templates import Templates, read_templates
from groundling.worlds.describe.truth import SceneTruth

logger = logging.getLogger(__name__)

ROWS_PER_SCENE = 320
PLAIN = "plain"
"""The kind that says only "there exist things such that ... and ..."."""
_PLAIN_WEIGHT = 3
"""Plain rows hold statements, relations and phrases, so they get the room of three kinds."""
_BATCH_SCENES = 64
_NO_NAMES = "every name is blank or held out; give the boxes class names"
_RELATIONAL_SHARE = 0.75
_DECIDING_SHARE = 0.6
_PATIENCE = 12
"""Rounds in a row that add nothing, before a scene is taken to have no more to say."""


def describe(
    examples: Iterable[Example],
    *,
    seed: int = 0,
    per_scene: int = ROWS_PER_SCENE,
    templates: Templates | None = None,
    hold_out: Sequence[str] = (),
    kinds: Sequence[str] = (PLAIN,),
) -> Iterator[Example]:
    """Up to `per_scene` rows for each scene that has named boxes, with its split and group.

    No noun phrase outside the test split has all the words of an entry of `hold_out`. Each split
    has its own random stream, so holding out changes no test sentence.
    """
    templates = templates or read_templates()
    scenes = _named_scenes(examples)
    has_plain, logical_kinds = _read_kinds(kinds, templates, scenes)
    parser = NameParser((name for row in scenes for name in row.scene.names or ()), templates)
    if compounds := parser.compounds():
        logger.warning(
            f"took as single nouns: {', '.join(compounds):.200}. To split one into attributes and "
            "a noun, list its parts under [names] in the --templates file"
        )
    names = [name for name in parser.parsed.values() if name is not None]
    templates = templates.reserving({word for name in names for word in name.words})
    held_out = [_combination(text, parser, names) for text in hold_out]
    plain_limit = per_scene if has_plain else 0
    if has_plain and logical_kinds:
        plain_limit = max(per_scene * _PLAIN_WEIGHT // (_PLAIN_WEIGHT + len(logical_kinds)), 2)
    streams = {}
    for split in {row.split for row in scenes}:
        lexicon = Lexicon(
            names,
            negation=bool(templates.noun_phrases.negated),
            banned=() if split == "test" else held_out,
            may_cover=parser.may_cover(),
        )
        writer = _SplitWriter(lexicon, templates, held_out, Random(f"{seed} {split}"))
        own = [row for row in scenes if row.split == split]
        streams[split] = writer.scenes(
            own, parser, plain_limit, logical_kinds, per_scene - plain_limit
        )
    silent = 0
    written: set[str] = set()
    for row in scenes:
        rows = next(streams[row.split])
        silent += not rows
        written.update(each.tags[0] for each in rows)
        yield from rows
    missing = [kind for kind in logical_kinds if kind not in written]
    if silent == len(scenes):
        cause = _why_missing(missing) if missing else _NO_NAMES
        raise GroundlingError(f"no sentence can be made: {cause}")
    if missing:
        logger.warning(_why_missing(missing))
    if silent:
        logger.warning(f"{silent} of {len(scenes)} scenes got no sentence and are left out")


def _read_kinds(
    kinds: Sequence[str], templates: Templates, scenes: Sequence[Example]
) -> tuple[bool, list[LogicalKind]]:
    """Whether the plain rows are wanted, and which others."""
    asked = {kind.strip() for entry in kinds for kind in entry.split(",")}
    if not asked or not asked <= {PLAIN, "logic", *LOGICAL_KINDS}:
        raise GroundlingError(
            f"--kinds cannot be {','.join(kinds)!r:.60}; choose from {PLAIN}, "
            f"{', '.join(LOGICAL_KINDS)}, or logic for all of them"
        )
    if "logic" in asked:
        has_holders = any(row.scene.parents for row in scenes)
        asked |= {PLAIN, *(kind for kind in LOGICAL_KINDS if kind != "holder" or has_holders)}
    logical = [kind for kind in LOGICAL_KINDS if kind in asked]
    if logical and templates.logic is None:
        raise GroundlingError(
            f"the templates have no [logic] part, which {logical[0]} needs; "
            "copy it from the output of `groundling describe --print-templates`"
        )
    return PLAIN in asked, logical


def _why_missing(kinds: Sequence[str]) -> str:
    return (
        f"found nothing to say of the kind {', '.join(kinds)}. A statement or question needs two "
        "pictures of one split that answer it differently, and holder needs `parents`"
    )


def _named_scenes(examples: Iterable[Example]) -> list[Example]:
    """The first row about each scene that has named boxes."""
    scenes: dict[object, Example] = {}
    for example in examples:
        scene = example.scene
        picture = scene.image if isinstance(scene.image, str | PathLike) else id(scene.image)
        key = (picture, tuple(map(tuple, scene.boxes or ())), tuple(scene.names or ()))
        scenes.setdefault((example.split, key), example)
    named = [row for row in scenes.values() if row.scene.boxes and row.scene.names]
    if not named:
        raise GroundlingError(
            "no scene has `boxes` with `names`; bring them in with `groundling import`"
        )
    if len(named) < len(scenes):
        logger.warning(f"left out {len(scenes) - len(named)} scene(s) without named boxes")
    return named


def _combination(text: str, parser: NameParser, names: list[NounPhrase]) -> frozenset[str]:
    phrase = parser.parse(text)
    for combination in (phrase.words, frozenset(words(text))) if phrase else ():
        if any(combination <= name.words for name in names):
            return combination
    raise GroundlingError(
        f"cannot hold out {text!r}: no name has those words; give words of one name"
    )


class _SplitWriter:
    """Writes one split, carrying its balances from scene to scene."""

    def __init__(
        self, lexicon: Lexicon, templates: Templates, held_out: list[frozenset[str]], rng: Random
    ) -> None:
        self.lexicon = lexicon
        self.templates = templates
        self.held_out = held_out
        self.rng = rng
        self.statement_balance = Balance()
        self.phrase_balance = Balance()
        # Phrases that the relation decides, less those that it does not. Never negative.
        self.deciding_lead = 0

    def scenes(
        self,
        sources: Sequence[Example],
        parser: NameParser,
        plain_limit: int,
        kinds: Sequence[LogicalKind],
        logical_limit: int,
    ) -> Iterator[list[Example]]:
        """The rows of each scene in turn."""
        batch_count = math.ceil(len(sources) / _BATCH_SCENES) if kinds else len(sources)
        edges = [len(sources) * batch // batch_count for batch in range(batch_count + 1)]
        for start, end in pairwise(edges):
            batch = sources[start:end]
            truths = [
                SceneTruth(
                    row.scene, [parser.parsed[n] for n in row.scene.names or ()], self.lexicon
                )
                for row in batch
            ]
            logical: list[list[Row]] = [[] for _ in batch]
            if kinds and self.templates.logic:
                wording = Wording(self.templates, self.templates.logic, self.rng)
                writer = LogicalWriter(truths, logical_limit, self.held_out, self.rng)
                logical = writer.write(kinds, wording, list(self.templates.relations))
            for source, truth, rows in zip(batch, truths, logical, strict=True):
                yield self._plain_rows(source, truth, plain_limit) + [
                    Example(source.scene, split=source.split, group=source.group, **row)
                    for row in rows
                ]

    def _plain_rows(self, source: Example, truth: SceneTruth, limit: int) -> list[Example]:
        sampler = Sampler(truth, list(self.templates.relations), self.rng)
        can_relate = len(truth.names) > 1 and bool(sampler.relations)
        said: set[tuple[Claim, bool]] = set()
        rows: list[Example] = []
        statements = idle = 0
        while len(rows) + 2 <= limit and idle < _PATIENCE:
            relational = can_relate and self.rng.random() < _RELATIONAL_SHARE
            # Whichever kind is behind, unless it has run dry.
            referring = (2 * statements > len(rows)) != (idle % 2 == 1)
            draw = self._phrases if referring else self._statements
            claims = draw(sampler, relational, said, limit - len(rows))
            rows += [self._example(source, truth, claim, referring) for claim in claims]
            statements += 0 if referring else len(claims)
            idle = 0 if claims else idle + 1
        return rows

    def _statements(
        self, sampler: Sampler, relational: bool, said: set[tuple[Claim, bool]], room: int
    ) -> list[Claim]:
        """A true statement and a false one."""

        def is_new(claim: Claim) -> bool:
            return (claim, False) not in said

        pair = sampler.pair(relational, is_new, is_new, self.statement_balance)
        if pair is None:
            return []
        for claim, amount in zip(pair, (1, -1), strict=True):
            said.add((claim, False))
            self.statement_balance.record(claim, amount)
        return list(pair)

    def _phrases(
        self, sampler: Sampler, relational: bool, said: set[tuple[Claim, bool]], room: int
    ) -> list[Claim]:
        """A phrase with one referent, its near miss with none, then one more and several."""
        truth = sampler.truth
        claims: list[Claim] = []

        def wanted(counts: range, must_decide: bool) -> Callable[[Claim], bool]:
            def check(claim: Claim) -> bool:
                referents = truth.referents(claim)
                return (
                    referents is not None
                    and len(referents) in counts
                    and (claim, True) not in said
                    and (not must_decide or truth.relation_decides(claim))
                )

            return check

        def must_decide() -> bool:
            return relational and (self.deciding_lead < 2 or self.rng.random() < _DECIDING_SHARE)

        def keep(claim: Claim, amount: int) -> None:
            claims.append(claim)
            said.add((claim, True))
            self.phrase_balance.record(claim, amount)
            if relational:
                self.deciding_lead += 1 if truth.relation_decides(claim) else -1

        none, one, several = range(1), range(1, 2), range(2, len(truth.names) + 1)
        balance = self.phrase_balance
        if pair := sampler.pair(
            relational, wanted(one, must_decide()), wanted(none, False), balance
        ):
            keep(pair[0], 1)
            keep(pair[1], -3)  # there are three phrases with referents for each with none
        for counts in (several, one):
            if len(claims) < room and (
                claim := sampler.true_claim(relational, wanted(counts, must_decide()), balance)
            ):
                keep(claim, 1)
        return claims

    def _example(
        self, source: Example, truth: SceneTruth, claim: Claim, referring: bool
    ) -> Example:
        referents = truth.evaluator.sure_members(claim.subjects())
        tags = ["referring" if referring else "statement"]
        annotations = {"subject_fits": truth.fitting(claim.subject)}
        if claim.relation is not None and claim.object is not None:
            tags.append(claim.relation)
            annotations["object_fits"] = truth.fitting(claim.object)
        if referring:
            tags.append(("none", "one", "several")[min(len(referents), 2)])
            if truth.relation_decides(claim):
                tags.append("relation-decides")
        if any(phrase.negated for phrase in claim.noun_phrases):
            tags.append("negation")
        if any(banned <= phrase.words for banned in self.held_out for phrase in claim.noun_phrases):
            tags.append("held-out")
        return Example(
            source.scene,
            self.templates.wording(claim, referring=referring, rng=self.rng),
            label=None if referring else bool(referents),
            target=referents if referring else None,
            split=source.split,
            group=source.group,
            tags=tags,
            annotations=annotations,
        )
