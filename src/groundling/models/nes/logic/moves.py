"""A reading is a few moves between the words. Made from left to right, they build a tree.

Each node of the tree is a phrase: the things that fit all of its own words and all of its children.
The node's operator says what that set does for its parent.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto

MOST_MOVES = 8


class Move(IntEnum):
    """What happens in the gap before a word. Brackets show the phrases of an example."""

    NONE = 0
    NOT = auto()  # turns the next content word round
    EITHER = auto()  # the content words on either side are alternatives
    RELATE = auto()  # a square [above two circles]
    RELATE_BACK = auto()  # [two circles above] a square
    ALSO = auto()  # a square [above a circle] [and below a cross]
    CLOSE = auto()  # back to the enclosing phrase
    GROUP = auto()  # a phrase about the same thing, which limits an OR or a SELECT
    OR = auto()  # [red squares] [or blue circles]
    SELECT = auto()  # [the leftmost square] is red
    LANDMARK = auto()  # [the square [farthest from the circle]]
    RIVAL = auto()  # a square [closer to a circle [than the cross]]
    SHARE = auto()  # most squares [are red]
    SHARE_BACK = auto()  # only squares [are red]
    COMPARE = auto()  # more squares [than circles]
    CLAUSE = auto()  # [there is a square] [or there is a circle]
    HOLDS = auto()  # a box [with two circles]
    HOLDS_BACK = auto()  # [two circles in] a box
    WITHIN = auto()  # a circle [in a box]
    # These leave any relations that are open, however many.
    TOPIC = auto()  # [there is a square [left of a cross];] a circle is above it
    ALIKE = auto()  # the square [left of a cross] [has the colour of the circle]
    OR_ELSE = auto()  # [squares [left of a cross]] [or circles]


HOLDING_MOVES = (Move.HOLDS, Move.HOLDS_BACK, Move.WITHIN)
LEAVING_MOVES = (Move.TOPIC, Move.ALIKE, Move.OR_ELSE)


class Operator(IntEnum):
    # These narrow their parent's set.
    GROUP = 0
    UNION = auto()
    ALTERNATIVE = auto()
    RELATE = auto()
    HOLDS = auto()
    WITHIN = auto()
    RANK = auto()
    RANK_FROM = auto()
    OUTDO = auto()
    ALIKE = auto()
    # The second set of an operator that takes two.
    ARGUMENT = auto()
    # These make a clause true or false.
    COUNT = auto()
    SHARE = auto()
    SHARE_BACK = auto()
    COMPARE = auto()


_LINKS = (Operator.RELATE, Operator.HOLDS, Operator.WITHIN, Operator.ALIKE)
_TRANSPARENT = (
    Operator.GROUP,
    Operator.UNION,
    Operator.ALTERNATIVE,
    Operator.RANK,
    Operator.ARGUMENT,
)


@dataclass(eq=False)
class Node:
    """`segments` number the runs of words between moves that are this phrase's own."""

    operator: Operator
    parent: "Node | None" = None
    segments: list[int] = field(default_factory=list)
    children: list["Node"] = field(default_factory=list)

    @property
    def argument(self) -> "Node | None":
        return next((one for one in self.children if one.operator == Operator.ARGUMENT), None)

    @property
    def governor(self) -> "Node":
        """The node whose relation and quantifier this node's words help to name."""
        if self.parent is not None and self.operator in _TRANSPARENT:
            return self.parent.governor
        return self

    @property
    def height(self) -> int:
        """How many rounds of narrowing must come before this node's own."""
        heights = (one.height + (one.operator != Operator.ARGUMENT) for one in self.children)
        return max(heights, default=0)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def add(self, operator: Operator) -> "Node":
        self.children.append(Node(operator, self))
        return self.children[-1]

    def wrap(self, operator: Operator) -> "Node":
        """Move all that has been said of this node into a new child, and return the child."""
        argument = self.argument
        inner = Node(operator, self, self.segments, [c for c in self.children if c is not argument])
        for child in inner.children:
            child.parent = inner
        self.segments, self.children = [], [inner, *([argument] if argument else [])]
        return inner


def build_clauses(moves: Sequence[Move]) -> list[Node]:
    """The tree of each clause. A move that makes no sense where it stands does nothing."""
    clauses = [Node(Operator.COUNT, segments=[0])]
    current = clauses[0]
    for segment, move in enumerate(moves, start=1):
        if move == Move.CLAUSE:
            clauses.append(current := Node(Operator.COUNT))
        else:
            current = after_move(move, current, clauses[-1])
        current.segments.append(segment)
    return clauses


def after_move(move: Move, current: Node, clause: Node) -> Node:
    """Make the move, and return the node that the next words belong to."""
    parent, operator = current.parent, current.operator
    match move:
        case Move.RELATE | Move.HOLDS | Move.WITHIN | Move.GROUP:
            return current.add(Operator[move.name])
        case Move.RELATE_BACK:
            current.wrap(Operator.RELATE)
        case Move.HOLDS_BACK:
            current.wrap(Operator.HOLDS)
        case Move.SELECT:
            current.wrap(Operator.RANK)
        case Move.LANDMARK:
            return current.wrap(Operator.RANK_FROM).add(Operator.ARGUMENT)
        case Move.ALSO if parent and operator in (Operator.RELATE, Operator.HOLDS):
            return parent.add(operator)
        case Move.CLOSE if parent:
            ends_parent = operator in (Operator.ALTERNATIVE, Operator.ARGUMENT)
            return (parent.parent or current) if ends_parent else parent
        case Move.OR if parent and operator == Operator.ALTERNATIVE:
            return parent.add(Operator.ALTERNATIVE)
        case Move.OR:
            union = current.wrap(Operator.UNION)
            union.wrap(Operator.ALTERNATIVE)
            return union.add(Operator.ALTERNATIVE)
        case Move.OR_ELSE if parent and operator in _LINKS:
            return after_move(move, parent, clause)
        case Move.OR_ELSE:
            return after_move(Move.OR, current, clause)
        case Move.TOPIC:
            clause.wrap(Operator.RELATE)
            return clause
        case Move.ALIKE:
            return clause.add(Operator.ALIKE)
        case Move.RIVAL if operator == Operator.RELATE:
            current.operator = Operator.OUTDO
            return current.add(Operator.ARGUMENT)
        case Move.SHARE | Move.SHARE_BACK | Move.COMPARE if clause.operator == Operator.COUNT:
            clause.operator = Operator[move.name]
            return clause.add(Operator.ARGUMENT)
    return current
