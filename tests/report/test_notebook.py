from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import infocut
from infocut.networks import BornMachine, MPSClassifier
from infocut.selection import MISelector, MRMRSelector, mutual_information_matrix

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAVED = sorted([*FIXTURES.glob("*.json"), *FIXTURES.glob("*.npz"), *FIXTURES.glob("*densities/*.npz")])


def tags_of(result):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(result._repr_html_())
    return tags


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.name)
def test_every_kind_of_result_shows_as_a_small_table(path):
    assert 1 < tags_of(infocut.load(path)).count("tr") < 35


def test_users_text_stays_text_and_a_model_shows_before_it_is_fitted():
    rng, name = np.random.default_rng(0), "<script>x</script>"
    frame = pl.DataFrame(
        {name: [f"<img {i}>" for i in range(60)], **{f"<i>{j}": rng.integers(2, size=60) for j in range(40)}}
    )
    results = [infocut.rank_features(frame, frame["<i>0"]), mutual_information_matrix(frame[:, 1:])]
    for model in (BornMachine(max_bond=2, max_sweeps=1), MPSClassifier(2, n_epochs=1), MISelector(), MRMRSelector()):
        assert type(model).__name__ in model._repr_html_()
        results.append(model.fit(frame[:, :3], frame["<i>0"]))
        assert model._repr_mimebundle_()["text/html"] == model._repr_html_()
    for result in results:
        assert 1 < tags_of(result).count("tr") < 35
        assert not {"script", "img", "i"} & set(tags_of(result))
    assert "&lt;script&gt;" in results[2]._repr_html_()
