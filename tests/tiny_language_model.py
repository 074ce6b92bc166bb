"""A random two-layer language model with a tokenizer of its own, so that recipes run offline."""

import pytest

from tomori_env.session import Rules

torch = pytest.importorskip("torch")
tokenizers = pytest.importorskip("tokenizers")
transformers = pytest.importorskip("transformers")
pytest.importorskip("trl")

WITHOUT_TOOLS = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def write_model(folder, kind="llama", template=WITHOUT_TOOLS, **config):
    """Like SmolLM2's, its chat template drops tool calls, unless another is given."""
    pairs = tokenizers.ByteLevelBPETokenizer()
    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    pairs.train_from_iterator([Rules().text_prompt], 1000, 1, False, special)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pairs._tokenizer, pad_token=special[0], eos_token=special[2]
    )
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    sizes = {
        "vocab_size": len(tokenizer),
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 8,
        "max_position_embeddings": 8192,
        "initializer_range": 0.2,
        "pad_token_id": 0,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **sizes | config)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)


def script_replies(monkeypatch, tokenizer, write):
    """Have `write(prompt)` stand in for sampling. Returns the prompts asked for, as they come."""
    prompts = []

    def complete(self, jobs):
        texts = [tokenizer.decode(job.prompt) for job in jobs]
        prompts.extend(texts)
        return [tokenizer.encode(write(text) + "<|im_end|>") for text in texts]

    monkeypatch.setattr("tomori_env.agents.hf.generation.Generator.complete", complete)
    return prompts
