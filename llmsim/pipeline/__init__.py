"""The pure stages, joined: a request goes in, and steps for the server come out."""
