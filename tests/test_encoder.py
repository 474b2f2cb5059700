import csv
import datetime

import huggingface_hub
import numpy as np
import pytest
import torch
from helpers import first_seconds

import ambulo
from ambulo import InputError
from ambulo.models.loop import has_bfloat16
from ambulo.models.weights import to_safetensors
from ambulo.screen import sources
from ambulo.screen.encoder import skeleton
from ambulo.screen.encoder.export import encoder_graph, torch_runner
from ambulo.screen.encoder.network import load_encoder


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
    first = ambulo.screen.embed(study, tmp_path, sites=["shank_l", "wrist_r"], settings=settings).tables["tokens"]
    assert first.shape == (6, 5 + 512) and first.select("^e.*$").n_unique() == 6
    monkeypatch.setattr(sources, "run_encoder", None)
    assert (
        ambulo.screen.embed(study, tmp_path, sites=["shank_l", "wrist_r"], settings=settings)
        .tables["tokens"]
        .equals(first)
    )
