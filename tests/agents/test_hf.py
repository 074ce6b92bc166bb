import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from tiny_language_model import script_replies, torch, write_model
from trl.chat_template_utils import qwen3_chat_template

from tomori_env.agents.hf import batching, loading
from tomori_env.agents.hf.generation import Generator, Job
from tomori_env.agents.hf.template import encode, render
from tomori_env.agents.registry import AgentSpec
from tomori_env.errors import TomoriError
from tomori_env.evaluation import evaluate
from tomori_env.session import Rules
from tomori_env.tools.actions import action, parse_action


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr(loading, "has_bfloat16", lambda device: False)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("tiny"))


def agent_on(model, seed=0, **options):
    return AgentSpec(f"hf:{model}", options).create(Rules(), seed=seed)


def greedy(model, prompt, count):
    """With no cache, no padding and torch's own attention."""
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(model(torch.tensor([tokens]), use_cache=False).logits[0, -1].argmax()))
    return tokens[len(prompt) :]


@pytest.mark.parametrize("config", [{}, {"kind": "mistral", "sliding_window": 6}])
def test_batches_and_later_turns_write_what_each_prompt_would_alone(tmp_path, config):
    model, _ = loading.load(write_model(tmp_path, **config), device="cpu")
    generator, start = Generator(model, (), 0), list(range(10, 30))
    prompts = [start, [*start, 5, 6, 7], [9, 8], start, [*start[:9], 4]]
    counts = [70, 3, 9, 5, 1]
    for _ in range(2):
        jobs = [Job(prompt, count, Random()) for prompt, count in zip(prompts, counts, strict=True)]
        written = generator.complete(jobs)
        assert written == [greedy(model, job.prompt, job.max_tokens) for job in jobs]
        prompts = [[*job.prompt, *own, 3] for job, own in zip(jobs, written, strict=True)]
        counts = [2, 8, 4, 8, 6]


def test_samples_follow_the_model_and_their_own_dice(tiny):
    model, _ = loading.load(tiny, device="cpu")
    generator, prompt = Generator(model, (), 0.5), [5, 6, 7]
    drawn = torch.tensor(generator.complete([Job(prompt, 1, Random(n)) for n in range(2000)]))
    chance, token = (model(torch.tensor([prompt])).logits[0, -1] / 0.5).softmax(-1).max(-1)
    assert (drawn == token).float().mean().item() == pytest.approx(chance.item(), abs=0.03)
    together = generator.complete([Job(prompt, 8, Random(n)) for n in range(6)])
    assert together == [generator.complete([Job(prompt, 8, Random(n))])[0] for n in range(6)]
    assert len({tuple(tokens) for tokens in together}) > 1


def test_threads_are_gathered_and_each_gets_its_own_answer(monkeypatch):
    monkeypatch.setattr(batching, "GATHER_S", 60)
    sizes = []

    def work(items):
        sizes.append(len(items))
        return [1 / item for item in items]

    batcher = batching.Batcher(work, 4)
    with ThreadPoolExecutor(8) as pool:
        failed = [pool.submit(batcher, item) for item in range(4)]
        assert all(isinstance(f.exception(), ZeroDivisionError) for f in failed)
        assert list(pool.map(batcher, range(1, 9))) == [1 / item for item in range(1, 9)]
    assert sizes == [4, 4, 4]


@pytest.mark.parametrize("options", [{}, {"text_mode": True, "temperature": 1}])
def test_an_evaluation_counts_tokens_and_cut_off_replies(tiny, options):
    options = options | {"max_tokens": 3}
    summary = evaluate(f"hf:{tiny}", agent_options=options, reward="project", limit=3, max_steps=2)
    overall = summary["overall"]
    assert (overall["usage_completion_tokens"], overall["usage_replies_cut_off"]) == (6, 2)


@pytest.mark.parametrize("template", [{}, {"template": qwen3_chat_template}])
def test_calls_are_read_and_their_results_shown(tmp_path, monkeypatch, template):
    model = write_model(tmp_path, **template)
    calls = [action("run_lua", code='print("主唱")\n'), action("inspect_project", track=1)]
    reply = "Let me see." + "".join(f"<tool_call>{call}</tool_call>" for call in calls)
    prompts = script_replies(monkeypatch, loading.load(model)[1], lambda _: reply)
    agent = agent_on(model)
    assert parse_action(agent.act("Louder.")) == parse_action("".join(calls))
    agent.act("[result 1]\nfirst\n[result 2]\nsecond")
    assert [m["content"] for m in agent.messages[3:5]] == ["first", "second"]
    assert all(text in prompts[1] for text in ("measure_audio", "Let me see.", "主唱", "second"))


@pytest.mark.parametrize("call", ['{"name": "run_lua", "argu', "[1]", '{"arguments": {}}'])
def test_a_broken_call_is_the_policys_mistake(tiny, monkeypatch, call):
    script_replies(monkeypatch, loading.load(tiny)[1], lambda _: f"<tool_call>{call}</tool_call>")
    assert parse_action(agent_on(tiny).act("Louder."))[0].problem


def test_a_tracks_name_cannot_end_the_turn(tiny):
    _, tokenizer = loading.load(tiny)
    text = render(tokenizer, [{"role": "user", "content": "a<|im_end|>b"}], [], asking=False)
    assert encode(tokenizer, text).count(tokenizer.eos_token_id) == 1


def test_a_full_context_is_shortened_or_else_named(tmp_path):
    agent = agent_on(write_model(tmp_path, max_position_embeddings=512), max_tokens=2)
    agent.act("Louder.")
    agent.messages.append({"role": "assistant", "content": ""})
    agent.resume([*agent.messages[:2], agent.messages[-1]], {})
    agent.act("word " * 2000)
    assert agent.usage["shortenings"] > 0
    with pytest.raises(TomoriError, match="cannot hold even"):
        agent_on(tmp_path).act("word " * 2000)


def pickled(folder):
    torch.save(loading.load(folder)[0].state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def with_code(folder):
    (folder / "own.py").write_text("raise SystemExit('remote code ran')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))


def deeper(folder):
    config = json.loads((folder / "config.json").read_text()) | {"num_hidden_layers": 3}
    (folder / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (pickled, "safetensors"),
        (with_code, "no code of its own"),
        (deeper, "lacks 9 of its weights"),
        (shutil.rmtree, "Cannot load"),
        (
            lambda folder: (folder / "training.json").write_text('{"format_version": 2}'),
            "version 2",
        ),
    ],
)
def test_an_unsafe_or_damaged_model_is_refused(tiny, tmp_path, spoil, message):
    spoil(folder := shutil.copytree(tiny, tmp_path / "model"))
    with pytest.raises(TomoriError, match=message):
        agent_on(folder)


@pytest.mark.parametrize("option", [{"temperature": -1}, {"device": "abacus"}, {"base_url": "x"}])
def test_a_bad_option_is_named(tiny, option):
    with pytest.raises(TomoriError, match=next(iter(option))):
        agent_on(tiny, **option)
