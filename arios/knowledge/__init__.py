"""What arios has learned across runs."""
