"""A sweep's case, laid over a test's own scenario: the test supplies the answer, and the case the failure."""
