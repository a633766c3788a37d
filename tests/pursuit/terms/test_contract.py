"""Every kind of term in the registry, and one that is added as the developer docs show."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from checkout import ROOT
from pursuit.terms import contract, layouts

from basis_mismatch.pursuit.terms import registry

pytestmark = pytest.mark.slow
KINDS = [kind for _, kinds in registry.STAGES for kind in kinds]


@pytest.mark.parametrize("name", layouts.LAYOUTS)
def test_the_score_is_the_restricted_likelihood(name):
    contract.check_score(layouts.plain_fit(name, None))


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_a_term_keeps_the_contract(kind):
    contract.check(kind)


def test_terms_combine():
    pairs = [contract.check_beside(kind, KINDS[:k]) for k, kind in enumerate(KINDS)]
    assert all(pairs[1:])


def test_a_new_term_is_one_file_and_one_line(monkeypatch):
    page = (ROOT / "docs/development.md").read_text()
    file = SimpleNamespace(__name__=__name__)
    exec(re.search(r"## Adding a term.*?```python\n(.*?)```", page, re.S)[1], vars(file))
    Y = np.transpose([layouts.record("real", flaw) for flaw in ("uneven", None, "spike")])
    Y[40, 0] += 3
    before = layouts.recovered("real", Y)
    rounds, kinds = registry.STAGES[0]
    monkeypatch.setattr(
        registry, "STAGES", [(rounds, [*kinds, file.Interleaved]), *registry.STAGES[1:]]
    )

    contract.check(file.Interleaved)
    assert contract.check_beside(file.Interleaved, KINDS) >= len(KINDS)
    after = layouts.recovered("real", Y)
    assert ["second sample" in str(notes) for notes in after.notes] == [True, False, False]
    assert 40 in after.outliers[:, 0]
    assert (after.position_std[:2, 0] < 0.7 * before.position_std[:2, 0]).all()
    assert np.array_equal(after.positions[:2, 1:], before.positions[:2, 1:])
