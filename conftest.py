"""Settings for the tests, and for the examples in the docs."""

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "ensue",
    derandomize=True,
    database=None,
    deadline=None,  # a first call compiles
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("ensue")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
