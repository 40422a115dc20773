import pytest

from tests.support.pages import ROOT


@pytest.fixture
def run(pytester, monkeypatch):
    """Run a test module in a pytest of its own."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    pytester.makeini("[pytest]\nasyncio_mode = auto\nasyncio_default_fixture_loop_scope = function")
    (pytester.path / "mine.yaml").write_text("text: café", "utf-8")

    def run(source, *options):
        pytester.makepyfile(source)
        return pytester.runpytest_subprocess("-p", "no:hypothesispytest", *options)

    return run
