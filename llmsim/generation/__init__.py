"""From a request and a script to each choice's tokens. The only code that knows budgets and endings."""
