import io
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindload import MindloadError, Registry, Specialist, State
from mindload.engine import load_state, save_state

plain = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
trees = st.recursive(
    plain, lambda inner: st.lists(inner).map(tuple) | st.dictionaries(st.text() | st.integers(), inner), max_leaves=8
)


@dataclass(frozen=True)
class Box(State):
    content: object


def reloaded(value, registry=None):
    save_state(value, file := io.BytesIO())
    file.seek(0)
    return load_state(file, registry)


@given(trees)
def test_plain_values_come_back_equal(tree):
    assert reloaded(Box(tree)) == Box(tree)


def test_arrays_keep_their_type_and_components_their_settings():
    model = Specialist.named({"use": "stack", "members": ["csp"], "inner_folds": 4})
    numbers, texts, component = reloaded([np.arange(6, dtype=np.float32).reshape(2, 3).T, np.array(["µV"]), model])
    assert (numbers.dtype, numbers.tolist()) == (np.float32, [[0, 3], [1, 4], [2, 5]])
    assert (texts.tolist(), component) == (["µV"], model)


@pytest.mark.parametrize("content", [print, np.array([{}]), {1, 2}])
def test_what_would_need_pickle_is_refused(content):
    with pytest.raises(MindloadError, match="without pickle"):
        reloaded(Box(content))


def test_a_missing_component_is_named_with_its_plugin():
    with pytest.raises(MindloadError, match="the classifier 'lda' from the plugin mindload_models"):
        reloaded(Specialist.named("csp"), Registry())
