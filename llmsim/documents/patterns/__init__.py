"""Regular expressions with look-around, matched and written in counted steps."""
