import sys

import pytest

arguments = sys.argv[1:]
chosen = any(argument.startswith("e2e") for argument in arguments)
sys.exit(pytest.main(["-ra", *arguments, *([] if chosen else ["e2e"])]))
