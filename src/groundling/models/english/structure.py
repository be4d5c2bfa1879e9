"""From the moves before each marked word to a whole tree, and which words speak for which node."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from groundling.models.nes.logic.moves import MOST_MOVES, Move, Node, Operator, after_move

Moves = tuple[Move, ...]

CLAUSES = (Operator.COUNT, Operator.SHARE, Operator.SHARE_BACK, Operator.COMPARE)
LINKS = (Operator.RELATE, Operator.OUTDO)
RANKS = (Operator.RANK, Operator.RANK_FROM)
_TO_THE_CLAUSE = (Move.SHARE, Move.SHARE_BACK, Move.COMPARE, Move.CLAUSE)


@dataclass(frozen=True)
class Structure:
    """Each list of words is of positions among the marked words."""

    moves: tuple[Moves, ...]  # for each gap, the one after the last word too
    clauses: tuple[tuple[int, ...], ...]
    links: tuple[tuple[int, ...], ...]
    ranks: tuple[tuple[int, ...], ...]
    variables: tuple[tuple[int, ...], ...]  # the words that describe one and the same thing

    @property
    def is_too_deep(self) -> bool:
        return sum(move > Move.EITHER for gap in self.moves for move in gap) > MOST_MOVES


@lru_cache(maxsize=50_000)
def structure_of(moves: tuple[Moves, ...], orders: tuple[bool, ...]) -> Structure:
    """A phrase with a word of order is ranked when it ends, so that move need not be given."""
    builder = _Builder()
    for word, (own, is_order) in enumerate(zip(moves, orders, strict=True)):
        for move in own:
            builder.make(move)
        builder.add_word(word, is_order)
    builder.end_clause()
    nodes = {w: node for root in builder.clauses for node in root.walk() for w in node.segments}
    paths = [list(_upwards(nodes[word])) for word in range(len(moves))]
    return Structure(
        tuple(map(tuple, builder.gaps)),
        _grouped([path[-1] for path in paths]),
        _grouped([next((n for n in path if n.operator in LINKS), None) for path in paths]),
        _grouped([next((n for n in path if n.operator in RANKS), None) for path in paths]),
        _grouped([next(filter(_has_own_variable, path)) for path in paths]),
    )


class _Builder:
    """Here a node's `segments` are its words."""

    def __init__(self) -> None:
        self.clauses = [Node(Operator.COUNT)]
        self.gaps: list[list[Move]] = [[]]
        self._current = self.clauses[0]
        self._to_rank: set[Node] = set()

    def add_word(self, word: int, is_order: bool) -> None:
        self._current.segments.append(word)
        self.gaps.append([])
        if is_order:
            self._to_rank.add(self._current)

    def make(self, move: Move) -> None:
        if move in _TO_THE_CLAUSE:
            self.end_clause()
        elif move in (Move.CLOSE, Move.SELECT, Move.RELATE_BACK, Move.RIVAL):
            self._rank()
        elif move == Move.LANDMARK:
            self._to_rank.discard(self._current)
        if move != Move.SELECT:
            self._move(move)

    def end_clause(self) -> None:
        while self._to_rank.intersection(_upwards(self._current)):
            self._rank()
            if self._to_rank.intersection(_upwards(self._current)):
                self._move(Move.CLOSE)

    def _rank(self) -> None:
        if self._current in self._to_rank:
            self._to_rank.remove(self._current)
            self._move(Move.SELECT)

    def _move(self, move: Move) -> None:
        self.gaps[-1].append(move)
        if move == Move.CLAUSE:
            self._current = Node(Operator.COUNT)
            self.clauses.append(self._current)
        else:
            self._current = after_move(move, self._current, self.clauses[-1])


def _upwards(node: Node) -> list[Node]:
    return [node, *(_upwards(node.parent) if node.parent else [])]


def _has_own_variable(node: Node) -> bool:
    if node.operator == Operator.ARGUMENT and node.parent is not None:
        return node.parent.operator not in (Operator.SHARE, Operator.SHARE_BACK)
    return node.operator in (*CLAUSES, *LINKS)


def _grouped(owners: Sequence[Node | None]) -> tuple[tuple[int, ...], ...]:
    groups: dict[Node, list[int]] = {}
    for word, owner in enumerate(owners):
        if owner is not None:
            groups.setdefault(owner, []).append(word)
    return tuple(map(tuple, groups.values()))
