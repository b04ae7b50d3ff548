"""A simulated plant behind a PLC, served over each of the bridge's protocols to rehearse on."""
