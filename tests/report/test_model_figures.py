import numpy as np
import pytest
from matplotlib.figure import Figure

from varsel_cli.report.model_figures import MOST_POINTS, Panel, draw_estimates, save_model_figures


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize("heldout", [None, [np.nan, 2.5, 2.0]])
def test_both_figures_are_saved_in_both_forms(tmp_path, heldout):
    save_model_figures(tmp_path / "new", r"$\y$", [1, 2, 3], [2, 2, 2], heldout, [0], [0.8], 0)
    starts = {path.name: path.read_bytes()[:4] for path in (tmp_path / "new").iterdir()}
    assert starts == {
        "estimates.png": b"\x89PNG",
        "estimates.pdf": b"%PDF",
        "error_by_size.png": b"\x89PNG",
        "error_by_size.pdf": b"%PDF",
    }


def test_many_rows_are_sampled_in_pairs_and_the_figure_says_so():
    observed, figure = np.arange(1e6), Figure()
    draw_estimates(figure, "y", observed, [Panel("In-sample", 2 * observed, "black")])
    x, y = figure.axes[0].lines[0].get_data()
    assert len(x) == MOST_POINTS
    assert (y == 2 * x).all()
    assert "5,000 of 1,000,000 rows" in figure.get_supxlabel()
