"""Generated student code: correct fills of a template's blanks, free work, and disguised copies."""

import re

TEMPLATE = (
    'import pandas as pd\nimport torch\n\nblocks = pd.read_csv("data/blocks.csv")\nblocks.head()',
    'blocks["rooms_per_person"] = ?\nblocks["value"] = ?',
    "learning_rate = ?\nepochs = ?\nbatch_size = ?\nloss_function = ?",
    "def train(model, loader):\n    optimizer = ?\n    for epoch in range(epochs):\n        ?",
    "# Build any model that you like.\n?",
)
COLUMNS = ["income", "age", "rooms", "bedrooms", "population", "households", "latitude"]
NAMES = ["data", "table", "frame", "work", "df", "features", "subset", "clean", "tmp", "result"]

# Each way to fill a blank, with how often it is chosen.
RATIOS = {
    'blocks["rooms"] / blocks["population"]': 70,
    "blocks.rooms / blocks.population": 22,
    'blocks["rooms"].div(blocks["population"])': 5,
    'blocks.apply(lambda row: row["rooms"] / row["population"], axis=1)': 3,
}
SCALES = {'blocks["value"] / 1000': 85, "blocks.value / 1e3": 12, 'blocks["value"] * 0.001': 3}
OPTIMIZERS = {
    "torch.optim.SGD(model.parameters(), lr=learning_rate)": 70,
    "torch.optim.Adam(model.parameters(), lr=learning_rate)": 26,
    "torch.optim.RMSprop(model.parameters(), learning_rate)": 4,
}
STEPS = {
    "optimizer.zero_grad()\nloss = loss_function(model(x), y)\nloss.backward()": 60,
    "out = model(x)\nloss = loss_function(out, y)\noptimizer.zero_grad()\nloss.backward()": 34,
    "model.zero_grad()\nloss_function(model(x).squeeze(), y).backward()": 6,
}
FREE_LINES = [
    '{a} = {b}[{b}["{c}"] < {n}].copy()',
    '{a}["{c}_per_{d}"] = {a}["{c}"] / ({a}["{d}"] + {n})',
    '{a}["{c}"] = {a}["{c}"].clip(upper={a}["{c}"].quantile(0.{n}))',
    '{a} = {b}.groupby(pd.cut({b}["{c}"], {n}))["{d}"].{stat}()',
    '{a} = {b}.sort_values("{c}", ascending=False).head({n})',
    '{a}["log_{c}"] = np.log1p({b}["{c}"] * {n})',
    '{b}.plot.scatter(x="{c}", y="{d}", alpha=0.{n})',
    'print("{c}", {a}["{c}"].{stat}(), len({b}))',
    "{a} = RandomForestRegressor(n_estimators={n}0, max_depth={m}).fit({b}, target)",
    "{a} = nn.Sequential(nn.Linear({m}, {n}), nn.ReLU(), nn.Linear({n}, 1))",
    '{a} = ({b}[["{c}", "{d}"]] - {b}[["{c}", "{d}"]].{stat}()) / {b}[["{c}", "{d}"]].std()',
    'for {a} in range({m}):\n    scores.append(evaluate({b}.sample({n}), "{c}"))',
]


def filled_blanks(rng):
    """The template's second to fourth cells, filled in one of the usual right ways."""

    def pick(ways):
        return rng.choices(list(ways), list(ways.values()))[0]

    step = f"{pick(STEPS)}\noptimizer.step()".replace("\n", "\n            ")
    fills = iter(
        [
            pick(RATIOS),
            pick(SCALES),
            rng.choice(["0.01", "0.03", "0.05", "0.06", "0.1", "1e-2"]),
            rng.choice(["10", "20", "24", "30", "50"]),
            rng.choice(["30", "32", "64", "100", "128"]),
            rng.choice(["torch.nn.MSELoss()", "torch.nn.L1Loss()"]),
            pick(OPTIMIZERS),
            f"for x, y in loader:\n            {step}",
        ]
    )
    return [re.sub(r"\?", lambda _: next(fills), cell) for cell in TEMPLATE[1:4]]


def free_work(rng, lines=14):
    def line():
        (a, b), (c, d) = rng.sample(NAMES, 2), rng.sample(COLUMNS, 2)
        stat = rng.choice(["mean", "median", "max", "min"])
        numbers = {"n": rng.randint(2, 99), "m": rng.randint(2, 12)}
        return rng.choice(FREE_LINES).format(a=a, b=b, c=c, d=d, stat=stat, **numbers)

    return "\n\n".join(line() for _ in range(lines))


def disguised(cells, rng):
    """With other names, quotes, spacing and comments, in another order, and with padding."""
    renamed = {name: f"my_{rng.randrange(10**6)}" for name in [*NAMES, "blocks", "loss", "scores"]}
    copies = []
    for cell in cells:
        cell = re.sub(r'(?<![."/])\b\w+\b', lambda name: renamed.get(name[0], name[0]), cell)
        parts = cell.replace('"', "'").replace(", ", " ,  ").split("\n\n")
        rng.shuffle(parts)
        copies.append("\n".join(f"# my own idea {rng.random()}\n{part}" for part in parts))
    return [*reversed(copies), free_work(rng, 3)]
