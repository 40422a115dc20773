"""Tokenizers, filler words, and sequences of tokens that cost no memory however long they are."""
