import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import basis_mismatch as bm
from basis_mismatch.claims import cost, table
from basis_mismatch.claims.claim import (
    CONFIRMED,
    CORRECTED,
    INCONCLUSIVE,
    UNEXPLAINED,
    Claim,
    Estimate,
    mean,
    ratio,
)
from basis_mismatch.tables import read_metadata

CLAIM = Claim("Eq. 1", "a < b", "N=2", 2.0, 1.0, Estimate(1.0, 0.01))


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, CORRECTED),
        ({"printed": 1.0}, CONFIRMED),
        ({"printed": 1.08, "tolerance": 0.1}, CONFIRMED),
        ({"printed": 1.02}, INCONCLUSIVE),
        ({"simulated": Estimate(2.0, 0.01)}, UNEXPLAINED),
        ({"simulated": Estimate(np.nan, 0.01)}, UNEXPLAINED),
        ({"relation": "at least"}, CORRECTED),
        ({"relation": "at most"}, CONFIRMED),
        ({"relation": "at least", "simulated": Estimate(3.0, 0.01)}, CONFIRMED),
        ({"relation": "at least", "simulated": Estimate(0.5, 0.01)}, UNEXPLAINED),
    ],
)
def test_the_numbers_decide_the_verdict(changes, verdict):
    assert replace(CLAIM, **changes).verdict == verdict


def test_standard_errors_match_the_scatter_of_estimates():
    bottom, extra = np.random.default_rng(0).exponential(size=(2, 2000, 200))
    for estimates in map(mean, bottom), map(ratio, bottom + extra, bottom):
        values, stderrs = np.transpose(list(estimates))
        assert values.std() == pytest.approx(stderrs.mean(), rel=4 / np.sqrt(2 * 2000))


def test_the_counted_algorithms_are_omp_and_bice():
    rng = np.random.default_rng(1)
    (H, dH), y = rng.normal(size=(2, 20, 30)), rng.normal(size=20)
    H /= np.linalg.norm(H, axis=0)
    counted = cost.Counted()
    S, amplitudes = counted.omp(H, y, 4)
    assert 2 * 20 * 30 * 4 < counted.flops < 2 * 20 * (30 + 2 * 4) * 4
    np.testing.assert_allclose(amplitudes, bm.omp(H, y, 4).coefficients[S])
    for route in counted.bice_by_projector, counted.bice_by_qr:
        np.testing.assert_allclose(
            route(H[:, S], dH[:, S], y), bm.bice(H, dH, y, S).coefficients[S]
        )


def write(folder, seed):
    paths = [folder / f"claims.{suffix}" for suffix in ("parquet", "md", "html")]
    table.write_claims(*paths, seed=seed)
    return pd.read_parquet(paths[0]), *(path.read_text(encoding="utf-8") for path in paths[1:])


def test_the_three_files_hold_the_same_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_SOURCES", [("A", lambda _: [CLAIM]), ("B", cost.claims)])
    claims, markdown, html = write(tmp_path, 7)
    assert claims["verdict"][0] == CORRECTED
    assert "| Eq. 1 | a < b | N=2 | 2 | 1 | 1 ± 0.01 |  | needs the correction |" in markdown
    assert markdown.count("| Section IV-D |") == html.count("Section IV-D") == len(claims) - 1
    assert "a &lt; b" in html
    assert not re.search("https?:|<script", html)
    metadata = read_metadata(tmp_path / "claims.parquet")
    assert (metadata["format_version"], metadata["settings"]["seed"]) == (1, 7)


@pytest.mark.slow
def test_every_claim_is_decided(tmp_path):
    claims, _, _ = write(tmp_path, seed=2)
    assert set(claims["verdict"]) == {CONFIRMED, CORRECTED}
    first, second = (rows for _, rows in claims.groupby("paper", sort=False))

    def numbered(rows):
        return set(rows["reference"].str.extract(r"((?:Result|Lemma|Remark) \d\.\d)")[0].dropna())

    def slips(rows):
        return numbered(rows[rows["verdict"] == CORRECTED])

    assert slips(first) == {"Result 3.2", "Result 4.1", "Result 4.2", "Lemma 4.3", "Result 4.5"}
    assert numbered(first) - slips(first) == {"Lemma 3.1", "Remark 4.4"}
    assert slips(second) == {"Lemma 3.2", "Result 3.1", "Result 4.1"}
    remarks = {f"Remark {number}" for number in (2.1, 3.1, 3.3, 3.4, 4.1)}
    assert numbered(second) - slips(second) == {"Result 4.2", *remarks}
