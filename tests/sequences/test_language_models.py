import json

import numpy as np
import pytest
import torch

from infocut import InputError, scan_sequence
from infocut.data import Corpus
from infocut.models.sequences import PretrainedModel
from infocut.runtime import has_kind
from infocut.scaling._sequences.blocks import Blocks, CutPlan
from infocut.scaling._sequences.scores import HalfScores

transformers = pytest.importorskip("transformers")
WORDS = ["<s>", *(f"w{i}" for i in range(1, 12))]
SMALL = {"vocab_size": 12, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "bos_token_id": 0}
SMALL |= {"max_position_embeddings": 16, "eos_token_id": 0, "initializer_range": 0.3}


def saved(network, folder):
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = Tokenizer(models.WordLevel({word: i for i, word in enumerate(WORDS)}, "w1"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>").save_pretrained(folder)
    network.eval().save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = transformers.GPT2LMHeadModel(transformers.GPT2Config(**SMALL))
    return network, saved(network, tmp_path_factory.mktemp("tiny"))


def obvious(network, tokens, cut, half):
    """ln p(second half | first half) - ln p(second half), one window at a time."""

    def logs(window):
        with torch.no_grad():
            logits = network(torch.tensor([[network.config.bos_token_id, *window[:-1]]])).logits[0]
        return logits.log_softmax(dim=-1)[range(len(window)), window]

    tokens = tokens.tolist()
    return float(logs(tokens[cut - half : cut + half])[half:].sum() - logs(tokens[cut : cut + half]).sum())


def assert_scores_are_the_obvious_ones(model, network, tokens, lengths, counts):
    blocks = Blocks.of(Corpus.joining([tokens], model.n_labels), lengths[-1], 0)
    plan = CutPlan.spread(blocks, blocks.of_stretch >= 0, np.array(lengths), np.array(counts), 0.3)
    scores = HalfScores.empty(plan)
    scores.fill(model, tokens, plan.places >= 0, lambda _: None)
    for terms, length in zip(scores.pointwise(), lengths, strict=True):
        expected = [obvious(network, tokens, cut, length // 2) for cut in plan.places[: len(terms)]]
        assert terms == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("most_logits", [2**25, 36])
def test_batched_scores_are_those_of_an_obvious_loop_within_any_memory(tiny, monkeypatch, most_logits):
    monkeypatch.setattr("infocut.models.sequences._pretrained._MOST_LOGITS", most_logits)
    model, sizes = PretrainedModel(tiny[1]), []
    model._network.get_output_embeddings().register_forward_hook(lambda _, __, logits: sizes.append(logits.numel()))
    assert_scores_are_the_obvious_ones(
        model, tiny[0], np.random.default_rng(0).integers(12, size=999), [2, 6, 16], [9, 6, 4]
    )
    assert 0 < max(sizes) <= most_logits


def test_distilgpt2_agrees_with_an_obvious_loop():
    try:
        model = PretrainedModel("distilbert/distilgpt2")
        network = model._network
    except InputError as error:
        pytest.skip(f"distilgpt2 cannot be downloaded: {error}")
    text = "The ferry left at dawn, and by noon the ferryman had told us all he knew of the river.\n" * 200
    (tokens,) = model.tokenize([text])
    assert tokens.tolist() == model._tokenizer(text, verbose=False)["input_ids"]
    assert_scores_are_the_obvious_ones(model, network, tokens, [4, 16], [3, 2])


def test_a_scan_averages_to_the_loops_curve_and_counts_overrule_a_poor_model(tiny):
    network, folder = tiny
    tokens = np.tile([1, 2, 3, 4, 5], 400)
    curve = scan_sequence(" ".join(np.array(WORDS)[tokens]), model=[folder, "counts"], lengths=[2, 8, 16])
    expected = [np.mean([obvious(network, tokens, cut, n // 2) for cut in range(20, 25)]) for n in curve.sizes]
    assert next(each.nats for each in curve.models if each.name == folder) == pytest.approx(expected, abs=0.15)
    assert [*curve.nats, *curve.overlays[0].nats] == pytest.approx([np.log(5)] * 6, abs=0.02)
    assert curve.details["characters"] == pytest.approx(3 * curve.sizes, rel=0.01)
    assert has_kind(curve.notes, "model-lost")


def test_lengths_stop_at_the_context(tiny):
    assert scan_sequence(np.arange(4000) % 12, model=tiny[1], effort="quick").sizes.tolist() == [2, 4, 8, 16]
    with pytest.raises(InputError, match="context of 16 tokens"):
        scan_sequence("w1 " * 999, model=tiny[1], lengths=[18])
    with pytest.raises(InputError, match="from 0 to 11"):
        scan_sequence(np.arange(999), model=tiny[1])


@pytest.mark.parametrize("kind", ["ViTConfig", "RobertaConfig", "T5Config"])
def test_another_kind_of_model_is_refused_by_its_settings(tmp_path, kind):
    getattr(transformers, kind)().save_pretrained(tmp_path)
    with pytest.raises(InputError, match=f"a {kind.removesuffix('Config').lower()} model, and not a causal"):
        scan_sequence("w1 w2 " * 999, model=str(tmp_path))


def test_a_model_that_sees_ahead_is_refused(tmp_path):
    folder = saved(transformers.BertForMaskedLM(transformers.BertConfig(**SMALL, intermediate_size=16)), tmp_path)
    with pytest.raises(InputError, match="not a causal"):
        scan_sequence("w1 w2 " * 999, model=folder)


def test_a_models_own_code_is_never_run(run, tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "book.txt").write_text("some plain words " * 99)
    status, _, err = run("scan", tmp_path / "book.txt", "--model", tmp_path)
    assert (status, err.count("\n")) == (2, 1)
    assert "never runs" in err
    assert not (tmp_path / "ran").exists()
