"""For tests: `Simulator`, `RemoteSimulator` and the pytest plugin."""
