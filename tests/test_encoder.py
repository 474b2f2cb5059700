import csv
import datetime

import huggingface_hub
import numpy as np
import pytest
import torch
from helpers import first_seconds
from sklearn.decomposition import PCA

import ambulo
from ambulo import InputError
from ambulo.models.loop import has_bfloat16
from ambulo.models.weights import to_safetensors
from ambulo.screen import sources
from ambulo.screen.encoder import export, skeleton
from ambulo.screen.encoder.export import encoder_graph, torch_runner
from ambulo.screen.encoder.modes import graph_terms
from ambulo.screen.encoder.network import load_encoder
from ambulo.screen.encoder.waves import Frames, time_terms


def test_against_the_authors_embeddings_and_layout(data, checkpoint):
    reference, encoder = np.load(data / "unimts/reference.npz"), load_encoder(str(checkpoint))
    np.testing.assert_allclose(skeleton.adjacency(), reference["adjacency"])
    found = sources.run_encoder(encoder_graph(encoder), reference["windows"], 3)
    np.testing.assert_allclose(found, reference["embeddings"], atol=1e-4)
    with (data / "unimts/layout.csv").open() as file:
        layout = {row["key"]: row["shape"] for row in csv.DictReader(file)}
    assert layout == {f"acc.{key}": "x".join(map(str, value.shape)) for key, value in encoder.state_dict().items()}


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.06)])
def test_the_folded_encoder_gives_what_the_plain_one_does(checkpoint, precision, tolerance):
    if precision == "bfloat16" and not has_bfloat16(torch.device("cpu")):
        pytest.skip("this processor has no bfloat16")
    encoder = load_encoder(str(checkpoint))
    windows = np.random.default_rng(0).normal(0, 2, (2, 40, 22, 3)).astype(np.float32)
    found = torch_runner(to_safetensors(encoder), precision, "cpu")(windows)
    np.testing.assert_allclose(found, encoder(torch.tensor(windows)).detach(), atol=tolerance)
    assert sum(weight.numel() for weight in encoder.parameters()) == 5_179_900


@pytest.mark.parametrize(
    ("link", "factor", "count"),
    [((1, 11, 14), 1, 30), ((1, 11, 14), -1, 47), ((1, 11, 14), 0, 47), ((1, 11, 14), 1e-6, 47), ((0, 3, 3), 0, 46)],
)
def test_the_graphs_terms_add_up_to_its_links_whatever_training_left(link, factor, count):
    links = skeleton.adjacency() * np.random.default_rng(0).uniform(0.5, 1.5, (3, 22, 22))
    links[link] *= factor
    terms = graph_terms(links)
    assert len(terms.blends) == count
    np.testing.assert_allclose(np.einsum("ts,tg,tj->gsj", *terms), links, atol=1e-12)


@pytest.mark.parametrize("repeats", [1, 2, 5])
def test_the_waves_convolve_the_line_and_the_loop(repeats):
    rng = np.random.default_rng(0)
    frames, signal = Frames(np.tile(np.arange(40), repeats), np.arange(40)), rng.normal(size=40)
    for stride in (1, 1, 2, 1, 2, 1):
        kernel = rng.normal(size=9)
        after, waves, centres = time_terms(frames, stride)
        output = waves.back @ ((waves.into @ signal) * (waves.taps @ kernel))
        for before, now, ends in zip(frames, after, ("constant", "wrap")):
            expected = np.correlate(np.pad(signal[before], 4, ends), kernel)[::stride]
            np.testing.assert_allclose(output[now], expected, atol=1e-8)
            np.testing.assert_array_equal(centres[now], before[::stride])
        frames, signal = after, output


def test_bfloat16_repeats_the_window_in_full_where_few_repeats_err_too_much(checkpoint, monkeypatch):
    if not has_bfloat16(torch.device("cpu")):
        pytest.skip("this processor has no bfloat16")
    encoder, lengths = load_encoder(str(checkpoint)), []
    for limit in (export.MAX_ERROR, 0):
        monkeypatch.setattr(export, "MAX_ERROR", limit)
        lengths.append(len(export._folded(encoder, torch.bfloat16, torch.device("cpu")).blocks[0].frames.line))
    assert lengths == [80, 200]


def test_the_weights_come_from_the_hub_and_are_never_made_up(checkpoint, monkeypatch, tmp_path):
    with pytest.raises(InputError, match="--encoder"):
        load_encoder()
    torch.save({"acc.A": datetime.date(2020, 1, 1)}, tmp_path / "object.pth")
    with pytest.raises(InputError, match="not a UniMTS checkpoint"):
        load_encoder(str(tmp_path / "object.pth"))
    asked = []
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *name: asked.append(name) or checkpoint)
    assert torch.equal(load_encoder().data_bn.bias, torch.load(checkpoint)["acc.data_bn.bias"])
    assert asked == [("xiyuanz/UniMTS", "checkpoint/UniMTS.pth")]


def test_the_paper_has_the_legs_the_other_way_round():
    sites = ["thigh_r", "foot_l", "wrist_r", "lower_back"]
    assert [skeleton.joint_of(site, "paper") for site in sites] == [1, 8, 21, 9]
    assert [skeleton.joint_of(site, "unimts") for site in sites] == [5, 4, 21, 9]


def test_embed_gives_a_token_for_each_sensor_and_kind_and_keeps_them(cohort, checkpoint, tmp_path, monkeypatch):
    study = first_seconds(cohort.only(cohort.subjects[1:2]), "TUG", 4)
    settings = {"encoder": checkpoint, "per_sensor": True, "kinds": "all"}
    embedded = ambulo.screen.embed(study, tmp_path, sites=["shank_l", "wrist_r"], settings=settings)
    first, dots = embedded.tables["tokens"], embedded.plot().data[0]
    assert np.allclose(np.abs([dots.x, dots.y]).T, abs(PCA(2).fit_transform(first[:, 5:].to_numpy())), atol=1e-3)
    assert first.shape == (6, 5 + 512) and first.select("^e.*$").n_unique() == 6
    monkeypatch.setattr(sources, "run_encoder", None)
    assert (
        ambulo.screen.embed(study, tmp_path, sites=["shank_l", "wrist_r"], settings=settings)
        .tables["tokens"]
        .equals(first)
    )
