"""An answer as HTML, with no scripts and nothing to fetch."""

from groundling.explain.answer import Answer
from groundling.render.scene_art import SceneArt
from groundling.render.summary import Question
from groundling.render.templating import fill, stylesheet


def answer_page(answer: Answer, question: Question) -> str:
    """One self-contained file."""
    return fill("page.html", answer=answer, question=question, art=_art(answer))


def answer_fragment(answer: Answer, question: Question) -> str:
    """For a notebook: the styles reach nothing outside the fragment."""
    card = fill("card.html", answer=answer, question=question, art=_art(answer), with_scene=True)
    return f'<style>{stylesheet()}</style><div class="gl">{card}</div>'


def _art(answer: Answer) -> SceneArt | None:
    return None if answer.explanation is None else SceneArt(answer.explanation.scene)
