"""The real clock. The server shares its process with tests that freeze or mock theirs."""

import time
from functools import partial

# freezegun replaces the function in every module that holds it, but does not look inside a partial.
monotonic = partial(time.monotonic)
