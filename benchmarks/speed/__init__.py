"""Latency, throughput, memory and recovery, beside the floor that the transport sets."""
