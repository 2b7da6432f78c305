"""How each kind of agent is started, and how its output is read."""
