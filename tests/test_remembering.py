import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from basis_mismatch.remembering import remembering_the_last


@given(st.lists(st.sampled_from(["same", "edited", "reshaped", "retyped", "number"]), max_size=12))
def test_only_a_change_of_any_kind_calls_the_function_again(changes):
    calls, array, number = [], np.zeros(4), 0

    @remembering_the_last
    def described(array, number):
        calls.append(None)
        return repr(array), number

    described(array, number)
    for change in changes:
        if change == "edited":
            array.view(np.int64).flat[0] += 1
        elif change == "reshaped":
            array = array[None]
        elif change == "retyped":
            array = array.view(np.int64 if array.dtype == float else float)
        number += change == "number"
        assert described(array, number) == (repr(array), number)
    assert len(calls) == 1 + len(changes) - changes.count("same")


def test_a_large_array_is_not_kept():
    copied, array = remembering_the_last(np.copy), np.zeros(2**21)
    assert copied(array) is not copied(array)
