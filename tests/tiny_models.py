"""Hub-style model folders with a few random weights."""

import json
import string

import pytest
import torch

_TOWER = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}


def _transformers():
    torch.manual_seed(0)
    return pytest.importorskip("transformers")


def dinov2(folder):
    transformers = _transformers()
    config = transformers.Dinov2Config(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=112, patch_size=14
    )
    transformers.Dinov2Model(config).save_pretrained(folder)
    return folder


def _resnet_config(transformers, **options):
    return transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8, 12, 16, 20], depths=[1, 1, 1, 1], **options
    )


def resnet(folder):
    transformers = _transformers()
    transformers.ResNetForImageClassification(_resnet_config(transformers)).save_pretrained(folder)
    return folder


def detr(folder):
    transformers = _transformers()
    config = transformers.DetrConfig(
        use_timm_backbone=False,
        backbone_config=_resnet_config(transformers, out_features=["stage4"]),
        d_model=16,
        encoder_layers=1,
        decoder_layers=1,
        encoder_ffn_dim=16,
        decoder_ffn_dim=16,
        num_queries=4,
        num_labels=20,
    )
    transformers.DetrForObjectDetection(config).save_pretrained(folder)
    return folder


def owl_vit(folder):
    transformers = _transformers()
    letters = [*string.ascii_lowercase, *(f"{letter}</w>" for letter in string.ascii_lowercase)]
    tokens = ["!", *letters, "<|startoftext|>", "<|endoftext|>"]
    ends = {"bos_token_id": len(tokens) - 2, "eos_token_id": len(tokens) - 1}
    config = transformers.OwlViTConfig(
        text_config={**_TOWER, **ends, "vocab_size": len(tokens)},
        vision_config={**_TOWER, "image_size": 96, "patch_size": 32},
        projection_dim=16,
    )
    model = transformers.OwlViTForObjectDetection(config)
    # With silent heads, each patch predicts its own square, and scores vary with the query.
    for layer in (
        model.box_head.dense2,
        model.class_head.logit_shift,
        model.class_head.logit_scale,
    ):
        torch.nn.init.zeros_(layer.weight)
    model.save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\n")
    (folder / "tokenizer_config.json").write_text("{}")
    return folder


def siglip(folder):
    transformers, tokenizers = _transformers(), pytest.importorskip("tokenizers")
    config = transformers.SiglipConfig(
        text_config={**_TOWER, "max_position_embeddings": 8},
        vision_config={**_TOWER, "image_size": 32},
    )
    transformers.SiglipModel(config).save_pretrained(folder)
    words = {word: index for index, word in enumerate(["?", "</s>", "red", "blue", "truck"])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, unk_token="?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder
