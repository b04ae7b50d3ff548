"""A session's configuration: every setting, its default, and the rules between them."""

from pronc_control.config.baselines import (
    ConstantSettings,
    ExternalSettings,
    PISettings,
    StateFeedbackSettings,
    ThermostatLoop,
    ThermostatSettings,
)
from pronc_control.config.session import Config, Mode
from pronc_control.config.signals import (
    LARGEST_SETTING,
    MAX_CONTEXT,
    MAX_INPUTS,
    MAX_NAME_LENGTH,
    MAX_OUTPUTS,
    Input,
    Name,
    Output,
    Signal,
    check_name,
)

__all__ = [
    "LARGEST_SETTING",
    "MAX_CONTEXT",
    "MAX_INPUTS",
    "MAX_NAME_LENGTH",
    "MAX_OUTPUTS",
    "Config",
    "ConstantSettings",
    "ExternalSettings",
    "Input",
    "Mode",
    "Name",
    "Output",
    "PISettings",
    "Signal",
    "StateFeedbackSettings",
    "ThermostatLoop",
    "ThermostatSettings",
    "check_name",
]
