import os
import shutil
import sys
import zlib
from pathlib import Path

# Test workers already fill the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")

import joblib
import numpy as np
import pytest
from helpers import of_tasks, wearing, without_measuring
from hypothesis import HealthCheck, settings

import ambulo
from ambulo.cli import main
from ambulo.simulation.walker import Walker

settings.register_profile(
    "seeded", derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_config_folder(tmp_path_factory):
    """Training keeps a secret key in the user's configuration, which a test must leave alone."""
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))


@pytest.fixture(scope="session", autouse=True)
def activity_found_once():
    """Many tests train on the same recordings, and most of that time would go to finding their activity again."""
    from ambulo.fog.measuring import features

    find, found = features.find_activity, {}

    def once(recording):
        key = joblib.hash(recording)
        return found[key] if key in found else found.setdefault(key, find(recording))

    features.find_activity = once


@pytest.fixture
def cue_alone():
    """For a test that asserts nothing of the measuring model."""
    with without_measuring():
        yield


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("AMBULO_DATA"):
        pytest.skip("AMBULO_DATA does not name the folder of real recordings")
    return Path(os.environ["AMBULO_DATA"])


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    return ambulo.simulate(tmp_path_factory.mktemp("simulated") / "cohort", subjects=8, minutes=1.25)


@pytest.fixture(scope="session")
def walks(cohort, tmp_path_factory):
    """The folder of a study with one task and three sensors of that cohort, for commands that must be quick."""
    folder = tmp_path_factory.mktemp("simulated") / "walks"
    ambulo.convert(of_tasks(wearing(cohort, "lower_back", "shank_l", "foot_l"), "SelfPace"), folder)
    return folder


@pytest.fixture(scope="session")
def weargait(tmp_path_factory):
    return ambulo.simulate(
        tmp_path_factory.mktemp("simulated") / "weargait", subjects=8, minutes=0.5, layout="weargait"
    )


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    """Stand-in weights, laid out as the released UniMTS checkpoint is, by the recipe of the reference embeddings."""
    import torch

    from ambulo.screen.encoder.network import Encoder

    weights = Encoder().state_dict()
    for key, value in weights.items():
        if key != "A" and "num_batches" not in key:
            u = np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, value.shape)
            scale = key.startswith("edge") or key.endswith(("weight", "running_var"))
            value.copy_(
                torch.tensor(u * np.sqrt(3 / value[0].numel()) if value.ndim == 4 else 1 + u / 4 if scale else u / 10)
            )
    path = tmp_path_factory.mktemp("encoder") / "UniMTS.pth"
    torch.save({"text.unused": torch.ones(3), **{f"acc.{key}": value for key, value in weights.items()}}, path)
    return path


@pytest.fixture(scope="session")
def walk():
    """A minute's simulated walk with freezes."""
    return Walker(70, 0.9, 0.9, 0.0, 5).perform("SelfPace", 60, np.random.default_rng(1))


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs a command line, and gives its exit code, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["ambulo", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def browser():
    """One Chromium for all tests. Each page has a context of its own, so no storage passes between them."""
    # The shell draws a page in half the time, since it has no window to draw around it.
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def browse(browser):
    """Opens a report in Chromium. Fails on a script error, a dialog, a request or a chart that is not drawn."""
    faults = []

    def open_page(path):
        page = browser.new_page(offline=True)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or faults.append(request.url))
        page.goto(path.as_uri())
        for plot in page.locator(".plot, .timeline").all():
            plot.locator(".main-svg").first.wait_for()
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not faults
