"""Redraw the README's picture: python -m benchmarks.picture"""

from matplotlib.figure import Figure

import infocut
from benchmarks.common import PICTURES, images

if __name__ == "__main__":
    figure = Figure(figsize=(11, 4), layout="constrained")
    scans = {
        "CIFAR-10, gray": infocut.scan(images("CIFAR-10")),
        "Shuffled field": infocut.scan(infocut.fields.preset("shuffled-weak").stream(70_000)),
    }
    for ax, (name, curve) in zip(figure.subplots(1, 2), scans.items(), strict=True):
        curve.plot(ax).legend(loc="upper left", frameon=False, fontsize="small")
        ax.set_title(f"{name}: {curve.law.name} law, exponent {curve.law.exponent:.2f}")
    figure.savefig(PICTURES / "scan.png", dpi=110)
