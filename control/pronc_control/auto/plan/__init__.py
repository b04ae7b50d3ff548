"""From a model, stage costs and ranges to a trajectory. It does not know how they were fitted."""
