"""The default controller: fit the plant, fit the cost, plan with caution."""
