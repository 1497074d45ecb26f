import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.special import betaln, entr
from scipy.stats import betabinom

import infocut
from infocut import InputError, cuts, fields, scan_sequence
from infocut.data import Corpus, as_documents, take_excerpts
from infocut.runtime import MissingExtraError, has_kind
from infocut.scaling._sequences.blocks import Blocks, CutPlan
from infocut.scaling._sequences.choice import choose
from infocut.scaling._sequences.growth import judge_growth
from infocut.scaling._sequences.limits import as_curve
from infocut.scaling._sequences.validation import SequenceReading

QUICK = {"model": "counts", "effort": "quick"}
SHORT = {"lengths": [2, 4, 8], **QUICK}
DOUBLINGS = 2 ** np.arange(1, 9)
STICKY_NATS = math.log(2) - entr(0.1) - entr(0.9)


def flips(n, chance=0.1, seed=0):
    return (np.random.default_rng(seed).random(n) < chance).cumsum() % 2


@pytest.fixture(scope="module")
def sticky():
    return scan_sequence(flips(60_000), lengths=DOUBLINGS[:6], **QUICK)


class SantaFe:
    """A symbol is 2k + z(k). Its bit is a fair coin the first time that a window shows k, and certain afterwards."""

    chances = np.arange(1, 501) ** -1.6 / (np.arange(1, 501) ** -1.6).sum()

    def log_probabilities(self, windows):
        is_old = np.tril(windows[:, :, None] == windows[:, None, :], -1).any(axis=2)
        return np.log(self.chances[windows // 2]) - math.log(2) * ~is_old


def test_a_markov_chain_has_a_plateau_and_its_entropy_rate(sticky):
    assert sticky.law.name == "boundary"
    assert (sticky.low < STICKY_NATS).all()
    assert (sticky.high > STICKY_NATS).all()
    assert (sticky.high - sticky.low < 0.04).all()
    assert sticky.sequence.entropy_rate_nats == pytest.approx(math.log(2) - STICKY_NATS, abs=0.01)
    assert sticky.two_point.nats[0] == pytest.approx(STICKY_NATS, abs=0.01)
    assert (sticky.sequence.reach, sticky.bonds[0].dimension) == (None, 2)
    assert sticky.details["state_bits"][-1] == pytest.approx(STICKY_NATS / math.log(2), abs=0.03)


def test_a_curve_is_saved_whole_and_repeats(sticky, tmp_path):
    sticky.save(tmp_path / "curve.json")
    assert (
        infocut.load(tmp_path / "curve.json") == sticky == scan_sequence(flips(60_000), lengths=sticky.sizes, **QUICK)
    )
    assert "Entropy rate" in repr(sticky)
    assert sticky.to_frame()["size"].to_list() == sticky.sizes.tolist()


@pytest.mark.long
def test_the_network_takes_over_where_a_hidden_chain_outlasts_the_counts():
    hidden = flips(150_000, 0.016) ^ (np.random.default_rng(1).random(150_000) < 0.2)
    curve = scan_sequence(hidden, lengths=DOUBLINGS[:7], effort="quick")
    truth = [fields.hidden_markov(n, 2, 0.016, 0.2).curve(cuts.prefixes(n, [n // 2]))[0] for n in (2, 8, 128)]
    assert curve.nats[[0, 2, 6]] == pytest.approx(truth, rel=0.08)
    assert (curve.sequence.best_models[-1], curve.law.name) == ("recurrent", "boundary")


def test_the_exact_model_of_a_santa_fe_process_gives_its_power_law():
    generator, lengths = np.random.default_rng(0), DOUBLINGS[:7]
    facts = generator.choice(500, (1500, 128), p=SantaFe.chances)
    documents = 2 * facts + np.take_along_axis(generator.integers(2, size=(1500, 500)), facts, 1)
    curve = scan_sequence(documents, lengths=lengths, model=SantaFe(), effort="quick")
    truth = math.log(2) * ((1 - (1 - SantaFe.chances) ** (lengths[:, None] // 2)) ** 2).sum(axis=1)
    exponent = np.polyfit(np.log(lengths[1:]), np.log(truth[1:]), 1)[0]
    assert (curve.law.name, curve.law.size_range) == ("power", (4, 128))
    assert curve.nats == pytest.approx(truth, rel=0.04)
    low, high = curve.law.exponent_interval
    assert exponent - 0.03 < low < exponent < high < exponent + 0.03


def test_a_model_of_fixed_windows_is_fitted_and_read():
    class PreviousBit:
        def fit(self, samples, orders, *, rng):
            self.stay = np.mean(samples[:, 1:] == samples[:, :-1])

        def log_conditionals(self, samples):
            later = np.where(samples[:, 1:] == samples[:, :-1], self.stay, 1 - self.stay)
            return np.log(np.column_stack([np.full(len(samples), 0.5), later]))[None]

    class Blind:
        def log_probabilities(self, windows):
            return np.full(windows.shape, -math.log(2))

    curve = scan_sequence(flips(40_000), lengths=[2, 8], model=[PreviousBit(), Blind()], effort="quick")
    assert curve.nats == pytest.approx(STICKY_NATS, abs=0.015)
    assert not curve.overlays[0].reliable.any()
    assert any(note.kind == "model-lost" and "Blind" in note for note in curve.notes)


def coins(lengths):
    def entropy(n):
        heads = np.arange(n + 1)
        return -betabinom.pmf(heads, n, 1, 1) @ betaln(heads + 1, n - heads + 1)

    return np.array([2 * entropy(n // 2) - entropy(n) for n in lengths])


@pytest.mark.parametrize(
    ("nats", "error", "name"),
    [
        (1 - np.exp(-DOUBLINGS / 30), 0.005, "boundary"),
        (1 - np.exp(-DOUBLINGS / 70), 0.005, "inconclusive"),
        (coins(DOUBLINGS), 0.005, "logarithmic"),
        (10 + 0.5 * np.log(DOUBLINGS), 0.001, "logarithmic"),
        (5 + DOUBLINGS**0.4, 0.005, "power"),
        (DOUBLINGS**0.4, 0.2, "inconclusive"),
        (0 * DOUBLINGS, 0.01, "none"),
    ],
)
def test_laws_are_told_apart_or_left_open(nats, error, name):
    noise = np.random.default_rng(0).normal(size=(400, 8)) * error * np.maximum(nats, 0.1)
    assert judge_growth(DOUBLINGS, np.vstack([nats, nats + noise]), np.ones(8, bool)).name == name


def test_each_context_goes_to_its_best_model_and_noise_changes_none():
    sums = np.random.default_rng(0).normal(size=(3, 8, 40))
    assert not choose(sums - np.array([0, 0.2, 0.2])[:, None, None]).any()
    sums[1] += np.array([-3, -3, 3, 3, 3, 0, 0, 0])[:, None]
    sums[2] -= 1
    assert choose(sums).tolist() == [0, 0, 1, 1, 1, 1, 1, 1]


@given(st.lists(st.integers(16, 300), min_size=1, max_size=30), st.floats(0, 0.999))
def test_no_window_crosses_a_document_or_a_block(lengths, phase):
    corpus = Corpus.joining([np.full(n, i) for i, n in enumerate(lengths)], len(lengths))
    blocks = Blocks.of(corpus, 16, 0)
    plan = CutPlan.spread(blocks, blocks.of_stretch >= 0, np.array([2, 6, 16]), np.array([200, 90, 40]), phase)
    block_of = np.repeat(blocks.of_stretch, blocks.corpus.lengths)
    assert len(blocks.corpus) == len(corpus)
    for j, length in enumerate(plan.lengths):
        places = plan.places[: plan.counts[j], None] + np.arange(-length // 2, length // 2)
        assert (np.ptp(corpus.symbols[places], axis=1) == 0).all()
        assert (block_of[places] == plan.owners_at(j)[:, None]).all()


def test_a_collection_shares_what_tells_its_documents_apart():
    documents = ["ab"[bit] * 8 for bit in np.random.default_rng(0).integers(2, size=1000)] + ["cd"] * 500
    curve = scan_sequence(documents, **SHORT)
    assert curve.nats == pytest.approx(math.log(2), abs=0.01)
    assert has_kind(curve.notes, "short-documents")
    assert has_kind(curve.notes, "collection")


def test_independent_symbols_read_zero_however_many_kinds_there_are():
    tokens = (50_000 ** np.random.default_rng(0).random(40_000)).astype(int)
    curve = scan_sequence(tokens, lengths=[2, 16, 64], **QUICK)
    assert np.abs(curve.nats).max() < 0.02
    assert (curve.law.name, curve.sequence.unit, curve.sequence.n_labels) == ("none", "tokens", len(set(tokens)))


def test_a_thousand_labels_are_all_told_apart():
    tokens = np.random.default_rng(0).permutation(1000)[(1 + flips(80_000, 0.5)).cumsum() % 1000]
    assert scan_sequence(tokens, **SHORT).nats == pytest.approx(math.log(500), rel=0.01)


def test_too_little_data_for_the_dependence_ends_the_reach():
    generator = np.random.default_rng(0)
    rule, tokens = generator.integers(20, size=(20, 20, 20)), [0, 0, 0]
    for is_free, free in zip(generator.random(30_000) < 0.5, generator.integers(20, size=30_000), strict=True):
        tokens.append(free if is_free else rule[tuple(tokens[-3:])])
    curve = scan_sequence(tokens, lengths=DOUBLINGS[:5], **QUICK)
    assert curve.reliable.tolist() == [True, False, False, False, False]
    assert (curve.sequence.reach, curve.law.name, curve.notes[0].kind) == (4, "inconclusive", "reach")


def test_a_far_lag_that_the_models_miss_is_not_called_independence():
    rows = np.random.default_rng(0).integers(4, size=(500, 70))
    for i in range(1, 500):
        rows[i] = np.where(np.random.default_rng(i).random(70) < 0.7, (rows[i - 1] + 1) % 4, rows[i])
    curve = scan_sequence(rows.ravel(), lengths=[2, 32, 128], **QUICK)
    assert curve.reliable.tolist() == [True, True, False]
    assert curve.two_point.distances[curve.two_point.nats.argmax()] == 70


def test_a_series_reads_the_same_on_any_scale_and_across_gaps():
    series = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=40_000))
    curve = scan_sequence(series, **SHORT)
    assert curve.nats == pytest.approx(-math.log(1 - 0.81) / 2, abs=0.03)
    assert curve.sequence.entropy_rate_nats == pytest.approx(math.log(2 * math.pi * math.e) / 2, abs=0.02)
    assert scan_sequence(np.exp(series), **SHORT).nats == pytest.approx(curve.nats)
    counts = np.round(100 * series)
    counts[::1000] = np.nan
    rounded = scan_sequence(counts, **SHORT)
    assert rounded.nats == pytest.approx(curve.nats, abs=0.02)
    assert {"gaps", "series"} <= {note.kind for note in rounded.notes}


def test_a_series_whose_dependence_is_not_linear():
    noise, series = np.random.default_rng(0).random(60_000), [0.3]
    for each in noise:
        series.append((3 * series[-1] + 0.5 * each) % 1)
    curve = scan_sequence(np.array(series), **SHORT)
    assert curve.sequence.best_models[-1] == "counts"
    assert (curve.nats > 0.7 * math.log(2)).all()
    assert ((curve.high > math.log(2)) | ~curve.reliable).all()


def test_a_random_walk_and_copied_text_are_flagged():
    walk = scan_sequence(np.random.default_rng(0).normal(size=10_000).cumsum(), **SHORT)
    assert (walk.notes[0].kind, walk.reliable.any(), walk.law.name) == ("drift", False, "inconclusive")
    assert has_kind(scan_sequence(np.tile(np.random.default_rng(0).integers(9, size=5000), 3), **SHORT).notes, "copies")


@pytest.mark.parametrize(("unit", "n_symbols", "n_labels"), [("characters", 12, 8), ("bytes", 13, 9), ("words", 3, 3)])
def test_units_of_text(unit, n_symbols, n_labels):
    curve = scan_sequence("l'éte, tala " * 100, unit=unit, **SHORT)
    assert (curve.sequence.n_symbols, curve.sequence.n_labels) == (100 * n_symbols, n_labels)
    assert curve.details["characters"] == pytest.approx(curve.sizes * 12 / n_symbols)


def test_large_data_are_sampled_in_pieces_from_all_over():
    excerpts = take_excerpts(as_documents(np.arange(2**23, dtype=np.int32)), 2**21, 0)
    kept = np.concatenate(excerpts.stretches)
    assert (len(kept), excerpts.n_read) == (2**21, 2**23)
    assert all((np.diff(each) == 1).all() for each in excerpts.stretches)
    assert np.bincount(kept >> 21, minlength=4).min() > 0


def test_without_pytorch_counts_answer_and_say_so(monkeypatch):
    def missing():
        raise MissingExtraError("no torch")

    monkeypatch.setattr("infocut.runtime.devices.require_torch", missing)
    curve = scan_sequence(flips(20_000), lengths=[2, 4], effort="quick")
    assert has_kind(curve.notes, "no-torch")
    assert curve.nats == pytest.approx(STICKY_NATS, abs=0.03)


class Impossible:
    def log_probabilities(self, windows):
        return np.full(windows.shape, -np.inf)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ("book.txt", {}, "read_sequence"),
        ("", {}, "nothing to scan"),
        ([], {}, "nothing to scan"),
        (None, {}, "must be a str"),
        (np.zeros((9, 9, 9)), {}, "one axis"),
        (["ab" * 99, np.arange(99)], {}, "both text and arrays"),
        (np.full(99, np.nan), {}, "missing"),
        ("ab" * 99, {"lengths": [3]}, "even"),
        ("ab" * 99, {"lengths": 8}, "must be a list"),
        ("ab" * 99, {"lengths": range(2, 10**12, 2)}, "limit"),
        ("ab" * 99, {"lengths": [64]}, "shorter lengths"),
        ("ab" * 99, {"unit": "tokens"}, "language model"),
        ("ab" * 99, {"unit": "lines"}, "unit must be"),
        (np.arange(99), {"unit": "words"}, "Only text"),
        ("ab" * 99, {"model": 3}, "model must be"),
        ("ab" * 99, {"model": Impossible()}, "not finite"),
        ("ab" * 99, {"device": "abacus"}, "cannot use device"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_wrong_input_names_its_cause(data, options, cause):
    with pytest.raises(InputError, match=cause):
        scan_sequence(data, **options)


@pytest.mark.long
def test_windows_of_many_tokens_are_not_merged(run, tmp_path):
    np.save(tmp_path / "tokens.npy", np.random.default_rng(0).permutation(300)[(1 + flips(24_000, 0.5)).cumsum() % 300])
    samples = infocut.io.read_samples(tmp_path / "tokens.npy", window=4, tokens=True)
    chain = infocut.scan(samples, estimator=infocut.estimators.Chain(n_epochs=1))
    curve = json.loads(run("scan", tmp_path / "tokens.npy", "--window=4", "--tokens", "--effort=quick", "--json")[1])
    assert curve["models"][0]["name"] == "counts"
    assert [*curve["nats"], *chain.nats] == pytest.approx([math.log(150)] * 6, rel=0.02)
    assert not has_kind(chain.notes, "labels-merged")


def test_moby_dick_meets_its_counted_values_and_is_not_called_local(shared_data):
    curve = scan_sequence(infocut.io.read_sequence(shared_data / "moby-dick.txt.gz"), lengths=DOUBLINGS[:4], **QUICK)
    assert curve.nats[:2] == pytest.approx([0.636, 1.96], rel=0.06)
    assert curve.nats[3] > curve.nats[2] > 2.9
    assert (curve.law.name, curve.reliable[-1]) == ("inconclusive", False)


def test_a_genome_has_four_letters_and_a_period_of_three(shared_data):
    curve = scan_sequence(infocut.io.read_sequence(shared_data / "ecoli.fna.gz"), lengths=[2, 4, 6, 14], **QUICK)
    assert curve.nats[:3] == pytest.approx([0.0128, 0.0466, 0.0793], rel=0.06)
    assert (curve.sequence.n_labels, curve.two_point.period) == (4, 3)


@pytest.mark.parametrize("is_pretrained", [False, True])
def test_counts_that_lack_data_spoil_only_a_language_models_short_lengths(is_pretrained):
    nats = DOUBLINGS**0.7 * (1 + 0.01 * np.random.default_rng(0).normal(size=(200, 8)))
    unused = dict.fromkeys(("entropies", "is_on_scores", "edges", "believed"))
    reading = SequenceReading(nats=nats, rises=np.full_like(nats, 0.5), from_repeats=0 * nats, models=(), **unused)
    curve = as_curve("model", DOUBLINGS, reading, None, ("", ""), is_pretrained=is_pretrained)
    assert curve.reliable.tolist() == [is_pretrained and size > 8 for size in DOUBLINGS]
    assert curve.law.exponent == (pytest.approx(0.7, abs=0.02) if is_pretrained else None)
