"""A run that is split over ranks, stopped and resumed has the bits of one that is not."""

import numpy as np


def assert_same_on_ranks_and_resumed(undula, case, end, arrays):
    step = undula.run(case, f"time.end={end / 50}").summary["step"]
    steps = round(end / step)
    words = [f"time.step={step}", "run.checkpoint_every=1h"]
    whole = undula.run(case, *words, f"time.end={steps * step}")
    first = undula.run(case, *words, f"time.end={steps * 2 // 3 * step}", ranks=3)
    rest = [f"time.end={steps * step}", "--resume", "--output", first.folder]
    undula.call(undula.write(case), *undula.settings, *words, *rest, ranks=2)
    for monitor, name in arrays:
        expected = whole.read(monitor, name)
        assert np.abs(expected).max() > 0
        np.testing.assert_allclose(first.read(monitor, name), expected, rtol=0, atol=1e-12 * np.abs(expected).max())
