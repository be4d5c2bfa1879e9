"""The trees of many readings as flat arrays, so that like nodes are evaluated together."""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from groundling.models.nes.logic.moves import MOST_MOVES, Move, Operator, build_clauses
from groundling.runtime.batching import Indices

Flags = NDArray[np.bool_]

_MOST_NODES = 3 * MOST_MOVES + 1
_LAST_LEVEL = _MOST_NODES
_OPERATOR, _PARENT, _GOVERNOR, _ARGUMENT, _LEVEL, _NODE_OF_SEGMENT = range(6)


class Forest:
    """Nodes are numbered so that each comes after its children, in runs of one operator.

    `moves` is [reading, gap], `lengths` [reading], and `content` [reading, word] marks the words
    that NOT and EITHER act on. With a third axis of `moves`, a gap has several, one after another.
    """

    def __init__(self, moves: Indices, lengths: Indices, content: Flags) -> None:
        by_gap = moves.reshape(*moves.shape[:2], -1)
        moves = by_gap.reshape(len(moves), -1)
        branches = moves > Move.EITHER
        rank = branches.cumsum(1) - 1
        reading, turn = (branches & (rank < MOST_MOVES)).nonzero()
        sequences = np.zeros((len(moves), MOST_MOVES), np.uint8)
        sequences[reading, rank[reading, turn]] = moves[reading, turn]
        self._cuts = np.repeat(lengths[:, None], MOST_MOVES + 2, axis=1)
        self._cuts[:, 0] = 0
        self._cuts[reading, rank[reading, turn] + 1] = turn // by_gap.shape[2]

        shapes, shape = np.unique(sequences.view(f"V{MOST_MOVES}")[:, 0], return_inverse=True)
        tables = np.stack([_table(one.tobytes()) for one in shapes])
        reading, local = (tables[:, _OPERATOR] >= 0)[shape].nonzero()
        operator, parent, governor, argument, level = tables[shape[reading], :5, local].T
        run = level.astype(np.int64) * len(Operator) + operator
        order = np.argsort(run, kind="stable")
        number = np.zeros((len(moves), _MOST_NODES), np.int64)
        number[reading[order], local[order]] = np.arange(len(order))

        self.reading: Indices = reading[order]
        self.operator: Indices = operator[order].astype(np.int64)
        self.parent: Indices = number[reading, parent][order]
        self.governor: Indices = number[reading, governor][order]
        self.argument: Indices = number[reading, argument][order]
        self.clause: Indices = parent[order].astype(
            np.int64
        )  # of a root: its place in the sentence
        runs, sizes = np.unique(run, return_counts=True)
        self.run_operators = [Operator(one % len(Operator)) for one in runs]
        self.run_sizes: list[int] = sizes.tolist()
        self._node_of_segment = np.take_along_axis(
            number, tables[shape, _NODE_OF_SEGMENT, : MOST_MOVES + 1], axis=1
        )
        self.negated = _negated((by_gap == Move.NOT).any(2), content)
        self.alternatives = _alternatives((by_gap == Move.EITHER).any(2), content)

    def __len__(self) -> int:
        return len(self.operator)

    @cached_property
    def segments(self) -> tuple[Indices, Indices, Indices]:
        """The first word, the end and the node of each run of words between moves."""
        reading, segment = (np.diff(self._cuts) > 0).nonzero()
        start, end = self._cuts[reading, segment], self._cuts[reading, segment + 1]
        return start, end, self._node_of_segment[reading, segment]

    def lenders(self, links: Indices) -> tuple[Indices, Flags]:
        """The node above each link, and whether it is a clause, whose words also name the link."""
        above = self.governor[self.parent[links]]
        return above, self.operator[above] > Operator.ARGUMENT

    def node_of(self, reading: Indices, word: Indices) -> Indices:
        segment = (self._cuts[reading, 1:-1] <= word[:, None]).sum(1)
        return np.asarray(self._node_of_segment[reading, segment])


@lru_cache(maxsize=50_000)
def _table(sequence: bytes) -> NDArray[np.int8]:
    """[column, node] for one sequence of moves, wherever in a sentence they fall."""
    clauses = build_clauses([Move(move) for move in sequence if move])
    number = {node: i for i, node in enumerate(node for root in clauses for node in root.walk())}
    table = np.full((6, _MOST_NODES), -1, np.int8)
    for node, index in number.items():
        table[:5, index] = (
            node.operator,
            number[node.parent] if node.parent else clauses.index(node),
            number[node.governor],
            number[node.argument or node],
            node.height if node.operator < Operator.ARGUMENT else _LAST_LEVEL,
        )
        table[_NODE_OF_SEGMENT, node.segments] = index
    return table


def _negated(nots: Flags, content: Flags) -> Flags:
    """[reading, word]: the first content word after each NOT."""
    if not nots.any():
        return np.zeros_like(content)
    reading, gap = nots.nonzero()
    later = content[reading] & (np.arange(content.shape[1]) >= gap[:, None])
    negated = np.zeros_like(content)
    negated[reading[later.any(1)], later.argmax(1)[later.any(1)]] = True
    return negated


def _alternatives(eithers: Flags, content: Flags) -> tuple[Indices, Indices, Flags]:
    """The reading and place of each word that an EITHER joins, and whether it starts its list."""
    if not eithers.any():
        return np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, bool)
    before = np.pad(content.cumsum(1), ((0, 0), (1, 0)))  # content words before each gap
    reading, gap = eithers.nonzero()
    joined = np.zeros_like(eithers)  # by how many content words come before the join
    joined[reading, before[reading, gap]] = True
    joined[:, 0] = joined[np.arange(len(joined)), before[:, -1]] = False
    to_last = np.take_along_axis(joined, before[:, :-1], axis=1) & content
    to_next = np.take_along_axis(joined, before[:, 1:], axis=1) & content
    reading, word = (to_last | to_next).nonzero()
    return reading, word, ~to_last[reading, word]
