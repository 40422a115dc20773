"""NVIDIA Dynamo 1.6.1: its frontend over one SGLang worker, whose system port is served on the same port."""
