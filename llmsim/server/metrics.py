"""The figures behind /metrics."""

from llmsim.dialects.base import Dialect
from llmsim.journal import Ended
from llmsim.scenario.schema import Scenario
from llmsim.server.engine import Engine
from llmsim.server.job import Job


class Metrics:
    def observe(self, job: Job, ended: Ended) -> None:
        """Count a generation request that has ended."""

    def page(self, dialect: Dialect, scenario: Scenario, engine: Engine) -> bytes:
        return b""
