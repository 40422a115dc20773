"""The routes under /_llmsim: the controls, who may use them, and the journal page."""
