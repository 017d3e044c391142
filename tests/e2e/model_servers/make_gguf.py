"""Downloads the BERT model named, an embedder or a reranker, and writes it for llama.cpp into the directory given."""

import json
import sys
from pathlib import Path

import gguf
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

RANKING_HEAD = {"bert.pooler.dense": "cls", "classifier": "cls.output"}


def download(name):
    return Path(hf_hub_download(sys.argv[1], name))


def spelled_for_llama(token):
    if token.startswith("[") and token.endswith("]"):
        return token
    return token[2:] if token.startswith("##") else "\u2581" + token


config = json.loads(download("config.json").read_text())
Path(sys.argv[2]).mkdir(exist_ok=True)
ranks = config["architectures"] == ["BertForSequenceClassification"]
writer = gguf.GGUFWriter(Path(sys.argv[2], "model.gguf"), "bert")
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_head_count(config["num_attention_heads"])
writer.add_layer_norm_eps(config["layer_norm_eps"])
writer.add_causal_attention(False)
writer.add_pooling_type(gguf.PoolingType.RANK if ranks else gguf.PoolingType.MEAN)
writer.add_tokenizer_model("bert")
writer.add_token_list([spelled_for_llama(token) for token in download("vocab.txt").read_text().split("\n")[:-1]])
writer.add_token_type_count(config["type_vocab_size"])
writer.add_pad_token_id(0)
writer.add_unk_token_id(100)
writer.add_bos_token_id(101)
writer.add_sep_token_id(102)
writer.add_mask_token_id(103)
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
for name, tensor in load_file(download("model.safetensors")).items():
    layer, _, part = name.rpartition(".")
    if layer in RANKING_HEAD:
        writer.add_tensor(f"{RANKING_HEAD[layer]}.{part}", tensor)
    elif not name.startswith("pooler.") and not name.endswith("position_ids"):
        writer.add_tensor(names.get_name(name.removeprefix("bert."), try_suffixes=(".weight", ".bias")), tensor)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
