"""Makes the synthetic survey of assignments/rare-event.

    python scripts/make_rare_event.py

The rows describe nobody. They have the 72 columns of a contest's file that may not be
redistributed, and are drawn from its summary statistics: how often each answer occurs, and how
the label depends on a few fields. There are fewer rows, to keep the download small.
"""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parents[1] / "assignments/rare-event"
LABELLED, UNLABELLED = 16_000, 2_000
POSITIVE_SHARE = 3175 / 45718
EMPTY_INTERVIEWS = 4  # rows that hold -1 in every field

# A field's answers are handed out in the order listed, to people ranked by a hidden trait mixed
# with noise. The figure after the trait is its weight; at 1, follow-up questions are skipped by
# exactly the right people. Then comes answer:count, out of 45,718.
FIELDS = """
IFATHER    age     1    1:7780 2:3050 3:13 4:34873
NRCH17_2   family  .5   0:33475 1:4999 2:4611 3:2549
IRHHSIZ2   family  1    1:3611 2:10258 3:10173 4:10933 5:6175 6:4566
IIHHSIZ2   doubt   .8   1:45675 3:41
IRKI17_2   family  .9   1:19258 2:10126 3:9554 4:6778
IIKI17_2   doubt   .8   1:45544 3:172
IRHH65_2   age     .9   1:40188 2:3618 3:1910
IIHH65_2   doubt   .8   1:45443 2:38 3:235
PRXRETRY   age     .8   2:752 94:33 97:5 98:61 99:44865
PRXYDATA   age     .95  1:13079 2:38 94:33 97:3 98:61 99:32502
MEDICARE   age     1    2:41703 85:4 94:159 97:39 98:22 1:3789
CAIDCHIP   aid     1    2:35030 85:51 94:318 97:47 98:22 1:10248
CHAMPUS    service 1    2:43849 85:4 94:74 97:29 98:22 1:1738
PRVHLTIN   cover   1    2:17567 85:4 94:252 97:44 98:22 1:27827
GRPHLTIN   cover   1    99:17567 98:275 85:3 94:70 97:45 2:3205 1:24551
HLTINNOS   cover   1    2:4643 1:1431 94:22 97:6 98:22 99:39592
HLCNOTYR   cover   1    99:4643 85:21 94:90 97:58 98:347 2:37287 1:3270
HLCNOTMO   gap     1    99:41930 85:2 94:16 97:59 98:456 1:644 2:479 3:448 4:266 5:210 6:355 \
7:98 8:173 9:145 10:130 11:146 12:159
HLCLAST    cover   1    5:904 4:1315 3:958 2:559 1:872 94:33 97:58 98:368 99:40649
HLLOSRSN   cover   1    98:368 97:62 94:20 85:2 1:755 2:305 3:342 4:972 5:397 6:245 7:63 8:21 \
9:51 10:174 11:162 12:224 99:41553
HLNVCOST   cover   1    1:451 6:450 94:3 97:56 98:378 99:44378
HLNVOFFR   cover   1    1:136 6:765 94:3 97:56 98:378 99:44378
HLNVREF    cover   1    1:27 6:874 94:3 97:56 98:378 99:44378
HLNVNEED   cover   1    1:180 6:721 94:3 97:56 98:378 99:44378
HLNVSOR    cover   1    1:133 6:768 94:3 97:56 98:378 99:44378
IRMCDCHP   aid     1    2:35320 1:10396
IIMCDCHP   doubt   .9   1:45278 3:438
IRMEDICR   age     1    2:41915 1:3801
IIMEDICR   doubt   .9   1:45492 3:224
IRCHMPUS   service 1    2:43975 1:1741
IICHMPUS   doubt   .9   1:45587 3:129
IRPRVHLT   cover   1    2:17718 1:27998
IIPRVHLT   doubt   .9   1:45394 3:322
IROTHHLT   cover   1    2:4755 1:1468 99:39493
IIOTHHLT   cover   1    1:6074 3:424 9:39218
HLCALLFG   doubt   1    98:45707 1:9
HLCALL99   doubt   1    98:45707 1:9
ANYHLTI2   cover   1    2:4643 94:324 97:56 98:44 1:40649
IRINSUR4   cover   1    2:4755 1:40961
IIINSUR4   doubt   .9   1:45292 3:424
OTHINS     age     .7   2:39095 1:6621
CELLNOTCL  age     .2   2:25919 85:5 94:20 97:33 98:26 1:19713
CELLWRKNG  age     .4   1:44647 85:5 94:5 97:23 98:26 2:1010
IRFAMSOC   age     .8   2:38313 1:7403
IIFAMSOC   doubt   .8   1:45285 3:431
IRFAMSSI   aid     .6   2:42595 1:3121
IIFAMSSI   doubt   .8   1:45282 3:434
IRFSTAMP   aid     .9   2:36580 1:9136
IIFSTAMP   doubt   .8   1:45487 3:229
IRFAMPMT   aid     .9   2:44497 1:1219
IIFAMPMT   doubt   .8   1:45376 3:340
IRFAMSVC   aid     .9   2:44069 1:1647
IIFAMSVC   doubt   .8   1:45457 3:259
IRWELMOS   aid     .9   99:43261 1:238 2:170 3:151 4:117 5:72 6:188 7:43 8:64 9:63 10:37 \
11:25 12:1287
IIWELMOS   aid     .9   9:42887 3:462 1:2367
IRPINC3    wage    1    1:21564 2:7158 3:4536 4:3291 5:2668 6:3318 7:3181
IRFAMIN3   income  1    1:4060 2:5572 3:5032 4:4774 5:4516 6:7126 7:14636
IIPINC3    doubt   .6   1:44310 3:1406
IIFAMIN3   doubt   .6   1:41279 3:4437
GOVTPROG   aid     .95  2:34872 1:10844
POVERTY3   income  .95  -1:343 1:9331 2:10225 3:25819
TOOLONG    doubt   .3   2:42270 98:139 1:3307
TROUBUND   doubt   .3   2:42980 98:139 1:2597
PDEN10     rural   1    1:19681 2:22526 3:3509
COUTYP2    rural   .95  1:20236 2:15997 3:9483
MAIIN102   tribal  1    2:44759 1:957
AIIND102   tribal  1    2:44750 1:966
"""

random = np.random.RandomState(0)  # NumPy keeps this generator's results stable


def mixed(trait: np.ndarray, weight: float) -> np.ndarray:
    return weight * trait + np.sqrt(1 - weight**2) * random.normal(size=len(trait))


def interviews(count: int) -> pd.DataFrame:
    names = ["age", "family", "doubt", "service", "gap", "income", "rural", "tribal"]
    traits = {name: random.normal(size=count) for name in names}
    traits["cover"] = mixed(traits["income"], 0.6)
    traits["aid"] = mixed(-traits["cover"], 0.7)
    traits["wage"] = mixed((traits["income"] + traits["age"]) / np.sqrt(2), 0.75)
    rows = {"PERID": 10_000_000 + 4_999 * random.permutation(count)}
    for line in FIELDS.strip().splitlines():
        field, trait, weight, *pairs = line.split()
        answers, counts = np.array([pair.split(":") for pair in pairs], dtype=int).T
        rank = mixed(traits[trait], float(weight)).argsort().argsort()
        rows[field] = answers[np.searchsorted(counts.cumsum() / counts.sum(), (rank + 0.5) / count)]
    rows["ANALWT_C"] = random.lognormal(7.9, 1.05, count).round(1)
    rows["VESTR"] = random.randint(40_001, 40_051, count)
    rows["VEREP"] = random.randint(1, 3, count)
    return pd.DataFrame(rows)


def labels(rows: pd.DataFrame) -> np.ndarray:
    """Only one group is ever positive. Within it the young, the old and low earners lead."""
    possible = rows["IRFAMIN3"].between(1, 5) & (rows["PRVHLTIN"] != 2)
    score = (
        1.9 * (rows["IFATHER"] < 4)
        + 2.6 * (rows["IRMEDICR"] == 1)
        + 0.7 * (rows["GRPHLTIN"] != 1)
        - 0.55 * rows["IRPINC3"].clip(upper=5)
        + random.logistic(size=len(rows))
    ).where(possible, -np.inf)
    return (score > np.quantile(score, 1 - POSITIVE_SHARE, method="lower")).to_numpy(dtype=int)


survey = interviews(LABELLED + UNLABELLED)
survey.iloc[random.choice(LABELLED, EMPTY_INTERVIEWS, replace=False), 1:] = -1
labelled, unlabelled = survey[:LABELLED], survey[LABELLED:]
options = {"index": False, "lineterminator": "\n"}
labelled.assign(Criminal=labels(labelled)).to_csv(
    FOLDER / "source/survey.csv.gz", compression={"method": "gzip", "mtime": 0}, **options
)
unlabelled.to_csv(FOLDER / "data/unlabelled.csv", **options)
