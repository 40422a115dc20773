"""From a request and a scripted reply to a plan. The only code that knows budgets and finish reasons."""
