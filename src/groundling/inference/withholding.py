"""An answer that is only a doubt."""

from groundling.inference.answer import Answer


def withheld(answer: Answer) -> Answer:
    """For a model that saw nothing of a picture, whose "false", "none" or 0 is not even a guess."""
    return Answer(None, None, None, None, None, None, answer.unknown_words, answer.box_source)


def is_withheld(answer: Answer) -> bool:
    values = answer.verdict, answer.candidate_probabilities, answer.referents, answer.answer
    return bool(answer.doubts) and all(value is None for value in (*values, answer.referent))
