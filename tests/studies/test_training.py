"""An estimator that is trained first."""

from pathlib import Path

import numpy as np
import pytest
from studies.helpers import run, scene, small, write

SPY = """
def train(y, positions, noise_variance, tag=0):
    with open("calls", "a") as file:
        file.write(".")
    return {"y": y, "positions": positions, "noise": noise_variance}

def estimate(y, trained, noise_variance, tag=0):
    assert trained["y"].shape == (30, *y.shape) and (trained["noise"] == noise_variance).all()
    assert not np.isin(y, trained["y"]).any()
    np.save("seen.npy", trained["positions"])
    return bm.Components(trained["positions"][0])
"""
TRAINED = {"name": "mine.py:estimate", "train": {"function": "mine.py:train", "trials": 30}}
RANDOM = {"sources": {"count": 2}, "snr_db": None, "sweep": {"snr_db": [20, 80]}}


@pytest.mark.parametrize(("config", "keys"), [(scene, RANDOM), (small, {})], ids=["scene", "grid"])
def test_it_never_sees_a_test_trial_and_is_trained_as_seldom_as_can_be(config, keys):
    write(SPY)

    def calls(estimator=TRAINED, **changes):
        Path("calls").write_text("")
        run(config(**keys | {"estimators": [estimator], "trials": 30} | changes))
        return len(Path("calls").read_text())

    assert calls() == 2
    assert len(np.unique(np.load("seen.npy"), axis=0)) == 30
    assert calls(trials=40) == calls(TRAINED | {"options": {"tag": 1}}) == 0
    assert calls(sweep={"snr_db": [20, 50, 80]}) == 1
    assert calls(TRAINED | {"train": TRAINED["train"] | {"options": {"tag": 1}}}) == 2


@pytest.mark.parametrize(
    ("code", "name", "message"),
    [
        ("def train(y): return y", "mine.py:estimate", "not a dict of arrays"),
        ("def train(y): return {'net': object()}", "mine.py:estimate", "'net', which is not"),
        ("def train(truth): ...", "mine.py:estimate", "train: missing .* 'truth'"),
        ("", "esprit", "has the parameter `trained`"),
    ],
)
def test_a_fault_is_named(code, name, message):
    write(SPY + code)
    with pytest.raises(ValueError, match=message):
        run(scene(estimators=[TRAINED | {"name": name}]))
