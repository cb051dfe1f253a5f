import numpy as np
import pytest

from models.panel import forecast


@pytest.mark.parametrize("traffic", [0.3, 1, 4])
def test_the_forecast_holds_for_a_panel_with_gamma_rates(traffic):
    rng = np.random.default_rng(1)
    rates = rng.gamma(0.005, 3, 2_000_000)
    before, after = rng.poisson(rates), rng.poisson(rates * traffic)
    expected = forecast(np.count_nonzero(before), 3 / 4, traffic)
    observed = np.count_nonzero(after), after[after > 0].mean(), np.count_nonzero(before * after)
    assert (expected.n, expected.w, expected.repeating) == pytest.approx(observed, rel=0.03)
