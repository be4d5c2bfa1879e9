"""Forms learned from sentences alone."""

from collections import Counter
from itertools import product
from random import Random

import pytest

from groundling.models.familiarity.form_learning import learn_forms
from groundling.models.familiarity.forms import FormReader

# Each shade is said of only half of the things, and "ke" joins shades but never sentences.
PAIRS = [*product(["ru", "mo"], ["tak", "bil"]), *product(["ze", "fa"], ["gom", "nup"])]
PHRASES = [f"{thing} {shade}" for shade, thing in PAIRS]
PHRASES += [f"lo {shade}" for shade in ("ru", "mo", "ze", "fa")] + ["tak", "bil", "gom", "nup"]
TEXTS = [f"{phrase} va" for phrase in PHRASES] * 40 + ["lo ru ke mo va", "lo ze ke fa va"] * 20
TEXTS += [f"{a} ni {b} {side} va" for a, b, side in product(PHRASES, PHRASES, ["su", "di"])]


def counted(texts):
    return Counter(tuple(text.split()) for text in texts)


def is_familiar(forms, text):
    reader = FormReader(forms)
    return reader.is_familiar(reader.sketch(text.split()))


@pytest.fixture(scope="module")
def forms():
    return learn_forms(counted(TEXTS), counted(TEXTS[::7]), idle=frozenset(["va", "ni"]))


@pytest.mark.parametrize("text", ["gom ru va", "tak fa ni nup mo su va", "tak ze", "tak ni bil di"])
def test_unseen_pairs_and_missing_idle_words_are_familiar(forms, text):
    assert is_familiar(forms, text)


@pytest.mark.parametrize(
    "text",
    ["tak ru va ke gom va", "tak ke gom", "su tak ni gom va", "tak va gom su", "va", "ru tak"],
)
def test_other_constructions_are_not(forms, text):
    assert not is_familiar(forms, text)


def test_free_text_keeps_a_small_record_and_is_seldom_doubted():
    random, words = Random(0), [f"w{rank}" for rank in range(1, 2000)]
    weights = [1 / rank for rank in range(1, 2000)]
    texts = [" ".join(random.choices(words, weights, k=random.randint(1, 9))) for _ in range(3000)]
    forms = learn_forms(counted(texts[:2000]), counted(texts[2000:2500]), frozenset())
    assert sum(not is_familiar(forms, text) for text in texts[2500:]) <= 10
    assert not is_familiar(forms, " ".join(words[:20]))
    assert len(forms.model_dump_json()) < 10_000
