"""Logs in, failures and test totals out."""
