"""One session in memory: its steps, accounts, events and status. Nothing here waits."""
