"""The work that the benchmarks grade, written once and rendered for each tool."""

from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).parents[1] / "assignments/california-housing/data/blocks.csv"


@dataclass(frozen=True)
class Task:
    """One question: the student sets `name`, provided code follows, and `test` must hold."""

    name: str
    answer: str
    provided: str
    subject: str  # the variable that the test reads
    test: str


@dataclass(frozen=True)
class Workload:
    name: str
    setup: str
    tasks: tuple[Task, ...]

    def answers(self, student):
        """Every student's code differs, and every fifth gets the first question wrong."""
        answers = [f"{task.name} = {task.answer}" for task in self.tasks]
        answers[-1] += f" * (1 + {student} * 1e-6)"
        if student % 5 == 4:
            answers[0] += " * 1.001"
        return answers

    def score(self, student):
        return len(self.tasks) - (student % 5 == 4)


LOAD = """\
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
{imports}

blocks = pd.read_csv("data/blocks.csv")
blocks.describe()"""
LABEL = Task(
    "label",
    'blocks["median_house_value"] / 1000',
    "label.head()",
    "label",
    "abs(label.max() - 500.001) < 1e-6",
)
RATIO = Task(
    "ratio",
    'blocks["total_rooms"] / blocks["population"]',
    'blocks["ratio"] = ratio\nblocks.corr()',
    "ratio",
    "ratio.shape == (17000,)",
)
FIT = """\
features = blocks[["median_income", "ratio"]]
predicted = Ridge(alpha=strength).fit(features, label).predict(features)
error = float(np.sqrt(np.mean((predicted - label) ** 2)))
plt.plot(label[::100], predicted[::100], ".")
plt.show()"""
TRAIN = """\
x = torch.tensor(blocks[["median_income"]].to_numpy("float32"))
y = torch.tensor(label.to_numpy("float32"))[:, None]
model = torch.nn.Linear(1, 1)
optimizer = torch.optim.RMSprop(model.parameters(), lr=step_size)
errors = []
for epoch in range({epochs}):
    for batch in torch.randperm(len(x)).split(500):
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(model(x[batch]), y[batch]).backward()
        optimizer.step()
    errors.append((model(x) - y).square().mean().sqrt().item())
error = errors[-1]
plt.plot(errors)
plt.show()"""


def with_torch(name, epochs):
    train = Task("step_size", "0.25", TRAIN.format(epochs=epochs), "error", "error < 90")
    return Workload(name, LOAD.format(imports="import torch"), (LABEL, RATIO, train))


SCIKIT_LEARN = Workload(
    "scikit-learn",
    LOAD.format(imports="from sklearn.linear_model import Ridge"),
    (LABEL, RATIO, Task("strength", "1.25", FIT, "error", "error < 90")),
)
SMALL_TORCH = with_torch("small-torch", epochs=20)


def many_cells(questions):
    """Two cells and one check for each question, and almost no computing."""
    tasks = [
        Task(
            f"v{n}", f"np.arange({n + 5}.0)", f"print(v{n}.sum())", f"v{n}", f"v{n}.size == {n + 5}"
        )
        for n in range(1, questions)
    ]
    return Workload(f"cells-{2 * questions}", LOAD.format(imports="import torch"), (LABEL, *tasks))


MILLION_ROWS = Workload(
    "million-rows",
    LOAD.format(imports=""),
    (
        LABEL,
        Task(
            "rows",
            "1e6",
            "large = blocks.iloc[np.arange(int(rows)) % len(blocks)]\n"
            'large = large.assign(kind=np.where(large["population"] > 1000, "town", "village"))',
            "large",
            "large.shape == (1_000_000, 10)",
        ),
    ),
)
