"""The YAML that llmsim writes is read back unchanged."""

from hypothesis import example, given
from hypothesis import strategies as st

from llmsim.scenario.library import bundled, bundled_files
from llmsim.scenario.loading import load_scenario
from llmsim.scenario.writing import to_yaml
from llmsim.values import as_data

TEXT = (
    st.text()
    | st.text("ab \n:#-'\"\t\u2028\x85")
    | st.sampled_from(["no", "1e3", "0o7", "~", "<<", "Null", ".inf"])
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXT, inner, max_size=4),
)


@given(st.dictionaries(TEXT, VALUES, max_size=4))
@example({"k" * 2000: ["a\n\n\n", "b\n", {"c": "d \n \n"}], "lone": "\ud800"})
def test_any_value_comes_back(value):
    assert load_scenario(to_yaml({"http": {"body": value}}).encode()).http.body == value


def test_every_bundled_scenario_comes_back():
    for name in bundled_files():
        assert load_scenario(to_yaml(as_data(bundled(name))).encode()) == bundled(name)
