"""The recovery loop, its guard, failure routing and the budget."""
