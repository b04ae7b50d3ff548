"""How work shares the event loop, so that no step waits long."""
