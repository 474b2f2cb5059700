"""Compares designs for the measuring model, each on cohorts that it left out whole.

python benchmarks/fog_designs.py DATA [--only DESIGN]... [--folds] [--cache DIR]

--folds adds folds by person. --cache keeps the features in a folder of your own; empty it when they change.
Every design sets its threshold on the people that it trains on. `convolutions` needs PyTorch.
"""

import argparse
import pickle
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.special import expit

import ambulo
from ambulo.core.intervals import covered
from ambulo.fog.episodes import episodes_of
from ambulo.fog.measuring import graphs, learning, measurer
from ambulo.fog.measuring.examples import load_examples
from ambulo.fog.measuring.features import NAMES
from ambulo.fog.measuring.features_context import inputs_of
from ambulo.fog.measuring.judges import log_odds
from ambulo.fog.measuring.training_rows import DROPPED, ticks_of
from ambulo.workflow.loading import Ledger

COHORTS = {
    "tdcsfog": {"back": "lower_back"},
    "stanford": {"leg": "ankle_r", "back": "lower_back"},
    "ribeiro": {"leg": "shank_r"},
    "daphnet": {"leg": "ankle_l", "back": "lower_back"},
    "hapt": {"back": "lower_back"},
    "geotec": {"leg": "thigh_l"},
}
PATIENTS, FOLDS, SEED = list(COHORTS)[:4], 4, 0
EVERYTHING, ABSOLUTE = learning.view(".*"), ~learning.view(".*_own|lean")


def examples_by_row(data, kept_in):
    rows = {}
    for number, (cohort, sites) in enumerate(COHORTS.items()):
        for place, site in sites.items():
            file = kept_in and kept_in / f"examples-{cohort}-{place}.pkl"
            if file and file.exists():
                rows[cohort, place] = pickle.loads(file.read_bytes())
                continue
            rows[cohort, place] = load_examples(ambulo.read_study(data / cohort), site, Ledger(cohort=number))
            if file:
                file.write_bytes(pickle.dumps(rows[cohort, place]))
    return rows


@cache
def drawn(examples):
    """The rows that all designs of one stage learn from: every kind of time together."""
    ticks = ticks_of(examples, rng := np.random.default_rng(SEED))
    inputs, rows = ticks.drawn(ticks.weight, learning.ROWS, rng)
    return inputs, ticks.frozen[rows]


def one_stage(fit, examples, in_time=measurer.smoothed):
    inputs, frozen = drawn(examples)
    graph = fit(inputs, frozen)

    def chance(features):
        return in_time(expit(log_odds(graph, np.ascontiguousarray(inputs_of(features)))), features)

    return chance, learning.matching_threshold(expit(log_odds(graph, inputs)), frozen)


def hidden_markov(examples):
    """Trees, whose chances a two-state chain then weighs forwards and backwards."""
    pairs = np.concatenate([np.column_stack([own.frozen[:-1], own.frozen[1:]]) for own in examples])
    counts = np.bincount((pairs[np.isfinite(pairs).all(1)] @ [2, 1]).astype(int), minlength=4).reshape(2, 2)
    moves, share = counts / counts.sum(1, keepdims=True), drawn(examples)[1].mean()

    def posterior(chance, _):
        # Four neighbouring windows share most of their signal, so each counts for a quarter.
        evidence = np.column_stack([(1 - chance) / (1 - share), chance / share]).clip(1e-6) ** 0.25
        forward, backward, belief = np.empty_like(evidence), np.ones_like(evidence), np.array([1 - share, share])
        for tick, own in enumerate(evidence):
            forward[tick] = belief * own / (belief @ own)
            belief = forward[tick] @ moves
        for tick in range(len(chance) - 2, -1, -1):
            later = moves @ (evidence[tick + 1] * backward[tick + 1])
            backward[tick] = later / later.sum()
        return (forward * backward)[:, 1] / (forward * backward).sum(1)

    return one_stage(partial(graphs.trees, view=EVERYTHING, seed=SEED), examples, posterior)[0], 0.5


def convolutions(examples, steps=300, length=96):
    """Dilated convolutions over the features of single ticks, which see 15 s to each side."""
    import torch
    from torch import nn

    torch.manual_seed(SEED)
    rng, usual = np.random.default_rng(SEED), drawn(examples)[0][:, : len(NAMES)]
    mean, deviation = np.nanmean(usual, 0), np.nanstd(usual, 0) + 1e-3
    layers = [nn.Conv1d(len(NAMES) + 1, 24, 1)]
    for dilation in (1, 2, 4, 8):
        layers += [nn.ReLU(), nn.Dropout(0.1), nn.Conv1d(24, 24, 5, padding="same", dilation=dilation)]
    network = nn.Sequential(*layers, nn.ReLU(), nn.Conv1d(24, 1, 1), nn.Flatten())

    def standard(features):
        scaled = np.nan_to_num((features.values - mean) / deviation).clip(-4, 4)
        return np.vstack([scaled.T, np.full(len(scaled), features.site == "lower_back")]).astype(np.float32)

    people = {}
    for own in examples:
        if not own.disputed:
            people.setdefault(own.person.cohort, {}).setdefault(own.person, []).extend([own, *own.made])
    cohorts = [list(own.values()) for own in people.values()]

    def crop():
        example = rng.choice((cohort := cohorts[rng.integers(len(cohorts))])[rng.integers(len(cohort))])
        first = rng.integers(max(len(example.frozen) - length, 0) + 1)
        features = example.features.take(rows := slice(first, first + length))
        hidden = [name for names, share in DROPPED.items() if rng.random() < share for name in names]
        short = (0, length - len(features.time_s))
        target = np.pad(example.frozen[rows], short, constant_values=np.nan).astype(np.float32)
        return np.pad(standard(features.without(hidden)), ((0, 0), short)), target

    optimiser = torch.optim.AdamW(network.parameters(), 3e-3, weight_decay=0.1)
    for _ in range(steps):
        inputs, frozen = (torch.tensor(np.stack(own)) for own in zip(*(crop() for _ in range(16))))
        optimiser.zero_grad()
        judged = frozen.isfinite()
        nn.functional.binary_cross_entropy_with_logits(network(inputs)[judged], frozen[judged]).backward()
        optimiser.step()
    network.eval().requires_grad_(False)
    inputs, frozen = map(np.stack, zip(*(crop() for _ in range(400))))
    judged = np.isfinite(frozen)
    threshold = learning.matching_threshold(expit(network(torch.tensor(inputs)).numpy())[judged], frozen[judged])
    return lambda features: expit(network(torch.tensor(standard(features))[None])[0].numpy()), threshold


def shipped(examples):
    model = measurer.Measurer(measurer.fit(examples, SEED))
    return model.chance, model.threshold


DESIGNS = {
    "trees-absolute": partial(one_stage, partial(graphs.trees, view=ABSOLUTE, seed=SEED)),
    "trees-relative": partial(one_stage, partial(graphs.trees, view=~learning.SIZES, seed=SEED)),
    "logistic": partial(one_stage, partial(graphs.linear, views=[EVERYTHING], penalty=0.01)),
    "network": partial(one_stage, partial(graphs.network, view=EVERYTHING, seed=SEED)),
    "hidden-markov": hidden_markov,
    "convolutions": convolutions,
    "shipped": shipped,
}


def found_by(model, example):
    chance, threshold = model
    return covered(example.features.time_s, episodes_of(example.features.time_s, chance(example.features), threshold))


def figures(examples, found):
    """ICC(2,1) of people's percent time frozen, its mean error in points, and the F1 of ticks."""
    people = {}
    for example, own in zip(examples, found, strict=True):
        people.setdefault(example.person, []).append(np.column_stack([example.frozen, own])[example.judged])
    ticks = [np.concatenate(own) for own in people.values()]
    percent, everyone = np.array([100 * own.mean(0) for own in ticks]), np.concatenate(ticks)
    between, raters = 2 * percent.mean(1).var(ddof=1), len(percent) * percent.mean(0).var(ddof=1)
    error = np.diff(percent).var(ddof=1) / 2
    icc = (between - error) / (between + error + 2 * (raters - error) / len(percent))
    return f"{icc:.2f}; {np.abs(np.diff(percent)).mean():.1f}; {2 * everyone.prod(1).sum() / everyone.sum():.2f}"


def fold_of(rows):
    """People are dealt out by their time frozen, within each cohort."""
    folds = {}
    for examples in rows.values():
        people = sorted({own.person for own in examples})
        people.sort(key=lambda person: -sum(np.nansum(own.frozen) for own in examples if own.person == person))
        folds = {person: (place + person.cohort) % FOLDS for place, person in enumerate(people)} | folds
    return folds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", action="append", choices=DESIGNS)
    parser.add_argument("--folds", action="store_true")
    parser.add_argument("--cache", type=Path)
    arguments = parser.parse_args()
    rows = examples_by_row(arguments.data, arguments.cache)
    everyone, tested = [own for row in rows.values() for own in row], [row for row in rows if row[0] in PATIENTS]
    protocols = {"cohort left out": {own.person: own.person.cohort for own in everyone}}
    if arguments.folds:
        protocols["folds by person"] = fold_of(rows)
    print("| ICC; error; F1 |", " | ".join(map(" ".join, tested)), "|\n|" + "---|" * (len(tested) + 1))
    for name in arguments.only or DESIGNS:
        for protocol, part_of in protocols.items():
            parts = {part_of[own.person] for row in tested for own in rows[row]}
            models = {p: DESIGNS[name](tuple(own for own in everyone if part_of[own.person] != p)) for p in parts}
            found = {row: [found_by(models[part_of[own.person]], own) for own in rows[row]] for row in tested}
            print(f"| {name}, {protocol} |", " | ".join(figures(rows[r], found[r]) for r in tested), "|", flush=True)


if __name__ == "__main__":
    main()
