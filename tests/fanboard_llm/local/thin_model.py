"""A Llama with random weights, which answers nonsense in a fraction of a real model's time."""

import json
import math
import random
import shutil


def write_thin_model(real, folder):
    """It has the tokenizer and the layers of the model in `real`, and an attention cache just as large."""
    for file in (*real.glob("*token*.json"), *real.glob("chat_template.*")):
        shutil.copy(file, folder)
    config = json.loads((real / "config.json").read_text())
    head = config["hidden_size"] // config["num_attention_heads"]
    heads = config["num_key_value_heads"]
    config |= {"num_attention_heads": heads, "hidden_size": heads * head, "intermediate_size": 32}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "model.safetensors").write_bytes(safetensors(shapes(config)))


def shapes(config):
    width, inner = config["hidden_size"], config["intermediate_size"]
    layer = {
        **{f"{name}_layernorm": [width] for name in ("input", "post_attention")},
        **{f"self_attn.{name}_proj": [width, width] for name in "qkvo"},
        **{f"mlp.{name}_proj": [inner, width] for name in ("gate", "up")},
        "mlp.down_proj": [width, inner],
    }
    parts = {"embed_tokens": [config["vocab_size"], width], "norm": [width]}
    for number in range(config["num_hidden_layers"]):
        parts |= {f"layers.{number}.{name}": shape for name, shape in layer.items()}
    return {f"model.{name}.weight": shape for name, shape in parts.items()}


def safetensors(shapes):
    header, size = {}, 0
    for name, shape in shapes.items():
        start, size = size, size + 2 * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, size]}
    weights = bytearray(random.Random(0).randbytes(size))
    weights[1::2] = weights[1::2].translate(b"\x3e\xbe" * 128)  # Each is then between 1/8 and 1/2 in size.
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text + weights
