"""Version 1 of the wire contract. `make stubs` generates the modules beside this one."""
