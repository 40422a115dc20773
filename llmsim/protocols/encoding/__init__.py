"""The walk from generated tokens to frames, which every protocol shares."""
