"""Learners, baselines and guards: arithmetic only, with no I/O, clock or gRPC."""
