"""False alarms: how often a healthy plant is said to be in trouble."""
