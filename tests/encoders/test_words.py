import pytest

from groundling.encoders.text.tokens import tokenize
from groundling.encoders.text.vocabulary import Vocabulary


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("A Red  square.", "a red square ."),
        ("blue-ish, isn’t it?!", "blue - ish , isn't it ? !"),
        ("cafe\u0301 CAFÉ", "café café"),
        ("İki STRASSE Straße", "iki strasse strasse"),
        ("ΚΌΚΚΙΝΟΣ κόκκινος", "κόκκινοσ κόκκινοσ"),
        ("红色的A4纸。", "红 色 的 a4 纸 。"),
        ("赤いカップ", "赤 い カ ッ プ"),
        ("สีแดง", "สี แ ด ง"),
        ("लाल वर्ग।", "लाल वर्ग ।"),
        ("\u200fمربع أحمر", "مربع أحمر"),
        ("빨간 원", "빨간 원"),
        ("ＲＥＤ\u00a0cup\u200bbowl\x00x", "red cup bowl x"),
        ("2.5 cm, 3 cups", "2.5 cm , 3 cups"),
        ("left_of 🟥", "left _ of 🟥"),
    ],
)
def test_tokens_in_any_script(text, tokens):
    assert tokenize(text) == tokens.split()


@pytest.mark.parametrize(("known", "new"), [("tim", "tím"), ("tím", "tim"), ("kır", "kir")])
def test_a_word_with_other_accents_is_another_word(known, new):
    vocabulary = Vocabulary.fit([[known]])
    assert (vocabulary.rows(known), vocabulary.rows(new)) == ([1], [0])
    assert vocabulary.unknown(tokenize(f"{known} {new} {new}", vocabulary)) == [new]


def test_a_capital_i_is_dotless_only_where_that_alone_is_a_known_word():
    known = {"kırmızı", "kır", "kir", "is"}
    assert tokenize("KIRMIZI KIR IS IT", known) == ["kırmızı", "kir", "is", "it"]


def test_in_an_open_vocabulary_a_new_word_borrows_pieces():
    vocabulary = Vocabulary.fit([["green", "greener"], [f"w{i}" for i in range(300)]])
    own, *pieces = vocabulary.rows("seagreen")
    assert own == 0 and pieces and set(pieces) <= set(vocabulary.rows("green"))


def test_a_few_of_peoples_messages_already_share_pieces_and_a_template_does_not():
    people = Vocabulary.fit([["avocado"], ["avocado"], ["avocadoo"], ["pear"]])
    assert set(people.rows("avocado")) & set(people.rows("avocadoo"))
    assert not Vocabulary.fit([["right", "lighter"]] * 2).pieces


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("gren", "green"),
        ("pruple", "purple"),
        ("purp", "purple"),
        ("yesil", "yeşil"),
        ("light", None),
        ("peat", None),  # As near to "pear" as to "peas".
        ("1001", None),
    ],
)
def test_a_misspelling_is_read_as_its_neighbour_but_is_still_unknown(typed, meant):
    words = ["green", "purple", "yeşil", "right", "pear", "peas", "1000"]
    vocabulary = Vocabulary.fit([words] * 2)
    assert vocabulary.rows(typed) == (vocabulary.rows(meant) if meant else [0])
    assert vocabulary.unknown([typed]) == [typed]
    assert Vocabulary(words, ()).rows(typed) == [0]


def test_a_new_chinese_character_is_read_as_its_other_form():
    vocabulary = Vocabulary.fit([["绿", "藍", "色"]] * 2)
    assert vocabulary.rows("綠") == vocabulary.rows("绿") != [0]
    assert vocabulary.rows("蓝") == vocabulary.rows("藍") != [0]
    assert vocabulary.rows("紅") == [0]
    assert vocabulary.unknown(["綠", "色"]) == ["綠"]


def test_both_forms_of_a_character_are_one_word_only_in_peoples_own_text():
    mixed = Vocabulary.fit([["绿", "藍"], ["綠"]])
    assert mixed.words == ("绿", "藍") and mixed.variants == {"綠": "绿"}
    assert mixed.rows("綠") == mixed.rows("绿") and not mixed.unknown(["綠"])
    # In Japanese, these are a desk and a machine.
    template = Vocabulary.fit([["机", "機"]] * 2)
    assert template.rows("机") != template.rows("機")
