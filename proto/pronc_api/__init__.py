"""The wire contract, its stubs, and conversion to and from `pronc_control` types."""
