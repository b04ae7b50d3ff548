"""do-mpc on `house`, given the true model, state and future. Needs `pip install do-mpc`."""

import time
import warnings
from collections.abc import Iterator

import casadi
import numpy as np

from pronc_simulators.sites.house import House

with warnings.catch_warnings(action="ignore"):  # of optional parts that are not used here
    import do_mpc
warnings.filterwarnings("ignore", category=FutureWarning, module="casadi")

KNOWN = ("gains", "outdoor", "price", "low", "high")


def timed_plans(house: House) -> Iterator[float]:
    """Close the loop, and yield the CPU seconds of each plan. Each starts from the last."""
    house.reset(0)
    controller = _controller(house)
    while True:
        started = time.thread_time()
        u = controller.make_step(house._x.reshape(2, 1))
        spent = time.thread_time() - started
        if not controller.solver_stats["success"]:
            raise ArithmeticError(controller.solver_stats["return_status"])
        house.step(u.ravel())
        yield spent


def _controller(house: House) -> do_mpc.controller.MPC:
    model, (a, b) = do_mpc.model.Model("discrete"), house._model
    x, heat = model.set_variable("_x", "x", (2, 1)), model.set_variable("_u", "heat")
    gains, outdoor, price, low, high = (model.set_variable("_tvp", name) for name in KNOWN)
    model.set_rhs("x", casadi.DM(a) @ x + casadi.DM(b) @ casadi.vertcat(heat + gains, outdoor))
    model.setup()

    controller = do_mpc.controller.MPC(model)
    controller.set_param(n_horizon=house.horizon, t_step=1, store_full_solution=False)
    controller.settings.supress_ipopt_output()
    controller.set_objective(lterm=price * heat, mterm=casadi.DM(0))
    controller.set_rterm(heat=1e-4)
    controller.bounds["lower", "_u", "heat"] = 0
    controller.bounds["upper", "_u", "heat"] = house.most_heat
    for name, excess in (("cold", low - x[0]), ("hot", x[0] - high)):
        controller.set_nl_cons(name, excess, 0, True, house.penalty)
    columns = house._gains, house.context[:, 0], house._heat_price, house.keep_low, house.keep_high
    future, table = np.column_stack(columns), controller.get_tvp_template()

    def known(_time: float) -> object:
        table.master = casadi.DM(future[house.t : house.t + house.horizon + 1].ravel())
        return table

    controller.set_tvp_fun(known)
    controller.setup()
    controller.x0 = house._x
    controller.set_initial_guess()
    return controller
