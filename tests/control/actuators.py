"""Actuators that do not do quite as they are told: from a step and a command to a position."""


class Stiction:
    position = 20.0

    def __call__(self, k, u):
        self.position = u if abs(u - self.position) > 8 else self.position
        return self.position


ACTUATORS = {
    "floor": lambda: lambda k, u: u if u >= 25 else 0.0,
    "rounds": lambda: lambda k, u: 25.0 * round(u / 25),
    "on_off": lambda: lambda k, u: 100.0 * (u > 50),
    "sticks": Stiction,
}
