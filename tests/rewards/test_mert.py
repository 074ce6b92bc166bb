import fractions
import json
import shutil

import numpy as np
import pytest
from scipy import signal
from scoring_audio import mix

from tomori_env.errors import InfrastructureError, TomoriError
from tomori_env.rewards.mert import Mert, MertScores, mert_scores

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

WEIGHT_NORM = "encoder.pos_conv_embed.conv.weight_g"
PROJECTION = "feature_projection.projection.weight"


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    config = transformers.HubertConfig(
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[8] * 7,
    )
    return transformers.HubertModel(config).eval()


@pytest.fixture(scope="module")
def checkpoint(network, tmp_path_factory):
    """Random weights in MERT's format: a pickle with old key names, and remote code on offer."""
    folder = tmp_path_factory.mktemp("mert")
    weights = {
        key.replace("parametrizations.weight.original0", "weight_g").replace(
            "parametrizations.weight.original1", "weight_v"
        ): value
        for key, value in network.state_dict().items()
    }
    torch.save(weights, folder / "pytorch_model.bin")
    config = network.config.to_dict() | {
        "model_type": "mert_model",
        "auto_map": {"AutoModel": "modeling_MERT.MERTModel"},
        "feature_extractor_cqt": False,
        "deepnorm": False,
        "attention_relax": -1.0,
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "modeling_MERT.py").write_text("raise SystemExit('remote code ran')")
    transformers.Wav2Vec2FeatureExtractor(sampling_rate=24_000).save_pretrained(folder)
    return folder


@pytest.fixture
def folder(checkpoint, tmp_path):
    return shutil.copytree(checkpoint, tmp_path / "copy")


def edit_json(path, fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def edit_weights(folder, changes):
    weights = torch.load(folder / "pytorch_model.bin") | changes
    torch.save({k: v for k, v in weights.items() if v is not None}, folder / "pytorch_model.bin")


@pytest.mark.parametrize("batch_size", [1, 4])
def test_the_embedding_follows_the_paper(checkpoint, network, batch_size):
    def pooled(excerpt, lengths_s):
        mono = signal.resample_poly(excerpt.mean(axis=0), 1, 2)[120_000:]
        chunks = np.split(mono, np.cumsum(lengths_s) * 24_000)[:-1]
        inputs = [torch.tensor((x - x.mean()) / np.sqrt(x.var() + 1e-7))[None] for x in chunks]
        vectors = [network(x).last_hidden_state[0].mean(dim=0).detach().numpy() for x in inputs]
        return np.average(vectors, axis=0, weights=lengths_s)

    excerpts = mix(seconds=(15, 20.5, 12))
    expected = list(map(pooled, excerpts, [[5, 5], [5, 5, 5], [5, 2]]))
    embedding = Mert(checkpoint, batch_size=batch_size).embed(excerpts)
    assert embedding.dtype == np.float64
    np.testing.assert_allclose(embedding, expected, atol=1e-5)


def test_scores_of_real_edits(checkpoint):
    mert = Mert(checkpoint)
    before, reference = mert.embed(mix()), mert.embed(mix(4))
    assert mert_scores(before, reference, mert.embed(mix(4))) == MertScores(1, 1)
    assert 0 < mert_scores(before, reference, mert.embed(mix(2))).progress < 1
    loud = mert_scores(before, reference, mert.embed([mix(4)[0] * 1e30]))
    assert loud.progress == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("wanted", "made", "expected"),
    [
        ([[2, 0]], [[3, 4]], (1.5, 0.6)),
        ([[2, 0]], [[-1, 0]], (-0.5, -1)),
        ([[2, 0]], [[0, 0]], (0, 0)),
        ([[2, 0], [0, 10]], [[2, 0], [0, 0]], (0.5, 0.5)),
        ([[2, 0], [0, 0]], [[1, 0], [5, 5]], (0.5, 1)),
        ([[1e-7, 0]], [[1, 0]], (None, None)),
    ],
)
def test_scores_of_simple_vectors(wanted, made, expected):
    before = np.ones(np.shape(wanted))
    scores = mert_scores(before, before + wanted, before + made)
    assert (scores.progress, scores.direction) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "value"),
    [("feature_extractor_cqt", True), ("deepnorm", True), ("attention_relax", 32)],
)
def test_refuses_an_extra(folder, name, value):
    edit_json(folder / "config.json", {name: value})
    with pytest.raises(TomoriError, match=name):
        Mert(folder)


def test_ignores_a_config_that_asks_for_other_code(folder, checkpoint):
    edit_json(folder / "config.json", {"attn_implementation": "unknown", "dtype": "float16"})
    np.testing.assert_array_equal(Mert(folder).embed(mix()), Mert(checkpoint).embed(mix()))


def test_refuses_another_sample_rate(folder):
    edit_json(folder / "preprocessor_config.json", {"sampling_rate": 16_000})
    with pytest.raises(TomoriError, match="16000 Hz"):
        Mert(folder)


@pytest.mark.parametrize("changes", [{WEIGHT_NORM: None}, {PROJECTION: torch.zeros(3, 3)}])
def test_refuses_weights_that_would_be_left_random(folder, changes):
    edit_weights(folder, changes)
    with pytest.raises(TomoriError, match="left random"):
        Mert(folder)


def test_refuses_a_pickle_that_holds_more_than_tensors(folder):
    edit_weights(folder, {"note": fractions.Fraction(1, 2)})
    with pytest.raises(TomoriError, match="Cannot load"):
        Mert(folder)


@pytest.mark.parametrize("size", [0, 100, 50_000])
def test_names_a_checkpoint_that_was_cut_short(folder, size):
    weights = folder / "pytorch_model.bin"
    weights.write_bytes(weights.read_bytes()[:size])
    with pytest.raises(TomoriError, match="Cannot load"):
        Mert(folder)


@pytest.mark.parametrize("name", ["config.json", "preprocessor_config.json", "pytorch_model.bin"])
def test_names_a_missing_file(folder, name):
    (folder / name).unlink()
    with pytest.raises(TomoriError, match=name):
        Mert(folder)


def test_broken_features_are_never_scored(folder):
    edit_weights(folder, {PROJECTION: torch.full((32, 8), torch.nan)})
    with pytest.raises(InfrastructureError, match="not finite"):
        Mert(folder).embed(mix())


@pytest.mark.parametrize(
    "options", [{"device": "abacus"}, {"device": "cuda:99"}, {"batch_size": 0}]
)
def test_refuses_bad_options(checkpoint, options):
    with pytest.raises(TomoriError, match=r"device|batch size"):
        Mert(checkpoint, **options)
