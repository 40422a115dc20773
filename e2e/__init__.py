"""End-to-end tests with real clients, gateways and a browser. Run them with `python3 tasks.py e2e`."""
