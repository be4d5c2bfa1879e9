"""Word vectors from the input embeddings of a text model, by hub name or local folder."""

from collections.abc import Collection

from groundling.encoders.hub import HubModel
from groundling.encoders.text.tokens import tokenize
from groundling.encoders.text.vectors import MOST_OTHER_WORDS, Vectors
from groundling.errors import GroundlingError, require


def read_hub_vectors(name: str, words: Collection[str]) -> Vectors:
    """For `words`, and for the model's own whole words: the mean of their subwords' embeddings."""
    checkpoint = HubModel(name)
    path = checkpoint.file("tokenizer.json")
    tokenizers = require("tokenizers", "photos")
    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(path))
    except Exception as error:  # It raises nothing narrower.
        raise checkpoint.unreadable(error) from error
    tokenizer.no_padding()
    model = checkpoint.load("AutoModel", unused=("pooler.",), trust_remote_code=False)
    table = model.get_input_embeddings().weight
    if tokenizer.get_vocab_size() > len(table):
        raise checkpoint.unreadable(ValueError("its tokenizer has more tokens than it has vectors"))
    table = (table - table.mean(0)).numpy()
    entries = tokenizer.decode_batch([[i] for i in range(tokenizer.get_vocab_size())])
    others = [own[0] for own in map(tokenize, entries) if len(own) == 1 and own[0].isalpha()]
    wanted = list(dict.fromkeys([*words, *others[:MOST_OTHER_WORDS]]))
    # The space marks the start of a word for byte-level tokenisers, and the others ignore it.
    encoded = tokenizer.encode_batch([f" {word}" for word in wanted], add_special_tokens=False)
    unknown = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or "<unk>")
    vectors = {
        word: table[pieces.ids].mean(0)
        for word, pieces in zip(wanted, encoded, strict=True)
        if pieces.ids and unknown not in pieces.ids
    }
    if vectors.keys().isdisjoint(words):
        raise GroundlingError(f"{name} knows none of the training words; use a multilingual model")
    return vectors
