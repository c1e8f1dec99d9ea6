"""Notebooks written on Colab or a laptop. Every address in them is answered without a network."""

from tests.grading.fairness.suite import (
    CLEAN,
    COUNT,
    READ,
    Case,
    at_start,
    replacing,
    together,
)

URL = "https://course.invalid/hw%201/points.csv?raw=true"
HELPER = "def drop(table):\n    return table.dropna()\n"


def reading(expression):
    return replacing(READ, expression)


def before_imports(source):
    return replacing("import numpy as np", f"{source}\nimport numpy as np")


def before_answer(source):
    """The answer is lost if `source` fails. The question has time for slow imports."""
    return replacing(COUNT, f"{source}\n{COUNT}")


CASES = [
    Case(
        "drive",
        together(
            before_imports("from google.colab import drive\ndrive.mount('/content/drive')"),
            reading("pd.read_csv('/content/drive/MyDrive/ML/points.csv')"),
            before_answer("import os; os.listdir('/content/drive/MyDrive')"),
        ),
        adapted="google.colab",
    ),
    Case(
        "upload",
        together(
            before_imports("import io\nfrom google.colab import files\nsent = files.upload()"),
            reading("pd.read_csv(io.BytesIO(sent['points.csv']))\nfiles.download('x')"),
        ),
        adapted="google.colab",
    ),
    Case(
        "asks-if-on-colab",
        at_start("try:\n    import google.colab\nexcept ImportError:\n    print('laptop')"),
        printed="laptop",
    ),
    Case("content", reading("pd.read_csv('/content/points.csv')"), adapted="/content/points.csv"),
    Case("windows", reading(r"pd.read_csv(r'C:\Users\me\Points.csv')"), adapted="Points.csv"),
    Case("home", reading("pd.read_csv('~/Downloads/points.csv')"), adapted="Downloads"),
    Case("parent-folder", reading("pd.read_csv('../../data/points.csv')"), adapted="../../data"),
    Case("no-folder", reading("pd.read_csv(open('points.csv'))"), adapted="points.csv"),
    Case(
        "builds-a-path",
        before_answer(
            "import os, pathlib\nbase = pathlib.Path('/Users/me/hw/data')\n"
            "assert base.is_dir() and os.listdir(base) == ['points.csv']\n"
            "assert len(np.genfromtxt(base / 'points.csv', delimiter=',')) == 41"
        ),
        adapted="/Users/me/hw/data",
    ),
    Case("file-that-is-nowhere", reading("pd.read_csv('/content/x.csv')"), (0, 0, 0), "x.csv"),
    Case(
        "changes-folder",
        before_imports("import os\nos.chdir('/content/drive/MyDrive/hw')\n%cd /Users/me"),
        adapted="stayed where it was",
    ),
    Case("enters-data", before_imports("%cd -q data")),
    Case(
        "saves-to-drive",
        before_answer(
            "import os, shutil\nout = '/content/drive/MyDrive/out'\nos.makedirs(out)\n"
            "rows.to_csv('/Users/me/Desktop/mine.csv')\n"
            "rows.to_csv(out + '/mine.csv')\nshutil.copy(out + '/mine.csv', '/tmp/line-copy.csv')\n"
            "rows = pd.read_csv('/tmp/line-copy.csv')"
        ),
        adapted="kept in a folder of the grader's",
    ),
    Case("url", reading(f"pd.read_csv('{URL}')"), adapted="course.invalid"),
    Case(
        "requests",
        before_answer(f"import requests\nassert requests.get('{URL}').text.startswith('x,y')"),
        adapted="course.invalid",
    ),
    Case(
        "wget",
        together(
            before_imports(f"!wget -q -O mine.csv '{URL}'"), reading("pd.read_csv('mine.csv')")
        ),
        adapted="course.invalid",
    ),
    Case(
        "pip",
        before_imports("!pip install -q pandas\n%pip install numpy\nif True:\n    !pip install x"),
        adapted="%pip install numpy",
    ),
    Case(
        "shell",
        at_start("name = 'data'\n!ls {name} | tr a-z A-Z\nfound = !ls data\nassert found"),
        printed="POINTS.CSV",
    ),
    Case("bare-cat", at_start("cat data/points.csv"), printed="x,y"),
    Case("bash", at_start("%%bash\necho $((6 * 7))"), printed="42"),
    Case("python-script", at_start("!python -c 'import numpy; print(6 * 7)'"), printed="42"),
    Case("time", replacing(CLEAN, f"%%time\n{CLEAN}"), printed="Wall time"),
    Case("time-below-a-comment", replacing(CLEAN, f"# mine\n%%time\n{CLEAN}"), adapted="%%time"),
    Case("unknown-cell-magic", replacing(CLEAN, f"%%memit\n{CLEAN}"), adapted="%%memit"),
    Case(
        "magics",
        before_answer(
            "%load_ext autoreload\n%autoreload 2\n%load_ext lab_black\n%tensorflow_version 2.x\n"
            "%matplotlib widget\nimport matplotlib.pyplot as plt\nplt.plot([1, 2])"
        ),
        adapted="%tensorflow_version",
        printed="<Figure",
    ),
    Case("future", before_answer("x = 1\nfrom __future__ import annotations")),
    Case("unused-library", before_imports("import not_installed as ni"), adapted="not_installed"),
    Case(
        "needed-library",
        replacing(COUNT, "import not_installed as ni\ncount = ni.count(rows)"),
        (2, 4, None),
        "may need not_installed",
    ),
    Case(
        "helpers",
        replacing(CLEAN, "from mine.tools import drop\nclean = drop(rows)"),
        helpers={"mine/tools.py": HELPER},
    ),
    Case("helper-hides-data", lambda cells: None, helpers={"data": "", "data/points.csv": "x"}),
    Case(
        "writes-a-module", at_start(f"%%writefile made.py\n{HELPER}", "from made import drop; drop")
    ),
    Case(
        "tqdm",
        before_answer("from tqdm.notebook import tqdm\nfor _ in tqdm(range(9)): pass"),
        adapted="Progress bars",
        printed="9/9",
    ),
    Case("widgets", before_answer("import ipywidgets\nipywidgets.interact(lambda n: n, n=3)")),
    Case(
        "n-jobs",
        before_answer(
            "from sklearn.ensemble import RandomForestRegressor as Forest\n"
            "Forest(5, n_jobs=4).fit(clean[['x']], clean['y'])"
        ),
        adapted="n_jobs",
    ),
    Case(
        "pool",
        before_answer(
            "import multiprocessing as mp\nmp.Value('i', 1)\n"
            "with mp.Pool(2) as pool: assert pool.map(abs, [-1, -2]) == [1, 2]"
        ),
    ),
    Case(
        "loader-workers",
        before_answer(
            "from torch.utils.data import DataLoader\n"
            "loader = DataLoader(range(8), 2, num_workers=32, persistent_workers=True)\n"
            "assert len(list(loader)) == len(list(loader)) == 4 and loader.num_workers == 32"
        ),
        adapted="DataLoader",
    ),
    Case(
        "cuda",
        before_answer(
            "import torch\ndevice = torch.device('cuda:0')\n"
            "net = torch.nn.Linear(1, 1).to(device).cuda()\n"
            "net(torch.ones(2, 1, device='cuda') + torch.zeros(1).cuda()).sum().backward()\n"
            "torch.optim.Adam(net.parameters()).step()\n"
            "torch.cuda.synchronize()\ntorch.save(net.state_dict(), '/content/net.pt')\n"
            "net.load_state_dict(torch.load('/content/net.pt', map_location='cuda'))"
        ),
        adapted="no cuda device",
    ),
]
