"""All the sessions of a process: how each is created, recovered, stored and dropped."""
