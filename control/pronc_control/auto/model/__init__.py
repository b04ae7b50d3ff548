"""From samples to a prediction that is linear in the inputs. It knows nothing of the cost."""
