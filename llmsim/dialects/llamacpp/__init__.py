"""llama.cpp's server, b9222."""
