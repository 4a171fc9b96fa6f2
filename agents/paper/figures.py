"""The figures that a set of results bears on."""

from pathlib import Path

from matplotlib.figure import Figure

from redair.agents.paper import combat_figures, traffic_figures
from redair.agents.paper.runs import Results
from redair.envs.drawing import write_figure


def draw_figures(results: Results, folder: Path) -> list[Path]:
    """A file for each figure, and a sheet of them for each source."""
    paths = []
    for source, module in ("paper", combat_figures), ("thesis", traffic_figures):
        panels = list(module.panels(results, folder))
        sheets = {f"{source}-figure-{panel[0]}": [panel] for panel in panels}
        for name, shown in (sheets | {f"{source}-figures": panels} if panels else {}).items():
            columns = min(len(shown), 3)
            rows = -(-len(shown) // columns)
            figure = Figure(figsize=(5 * columns, 3.8 * rows), layout="constrained")
            for place, (number, title, draw) in enumerate(shown, 1):
                axes = figure.add_subplot(rows, columns, place, title=f"{number}. {title}")
                draw(axes)
                if axes.get_legend_handles_labels()[0]:
                    axes.legend(fontsize="small", frameon=False)
                axes.spines[["top", "right"]].set_visible(False)
            paths.append(folder / f"{name}.png")
            write_figure(figure, paths[-1])
    return paths
