from llmsim.dialects.base import PLAIN

DIALECT = PLAIN
