"""The checks that `check("question")` runs. They describe a right answer without giving it."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest

from autograder import diagnose, expect, metrics

LABEL = "flag"
NUMERIC = ["HLCNOTMO", "IRWELMOS"]
AUDITED = ["COUTYP2", "IRFAMIN3", "IRHHSIZ2", "IRMEDICR", "IRPINC3", "PRVHLTIN"]
NO_ANSWER = [-1, 85, 94, 97, 98, 99]


@pytest.fixture
def survey(data):
    table = data("survey.csv")
    return table.rename(columns={table.columns[-1]: LABEL})


@pytest.fixture
def some_people(survey):
    """Forty flagged people and eighty others."""
    flagged = survey[LABEL] == 1
    return pd.concat([survey[flagged][:40], survey[~flagged][:80]]).sort_index()


def new_table(student, name, table):
    """What a function returns that must leave its argument as it is."""

    def call(function, table):
        given = table.copy()
        return function(given), given.equals(table)

    result, is_untouched = student.apply(call, student.handle(name), table)
    expect.that(is_untouched, f"{name} changes the table that it is given.", hint="Change a copy.")
    expect.that(isinstance(result, pd.DataFrame), f"{name} does not return a DataFrame.")
    expect.rows(result, len(table), f"The result of {name}")
    return result


@pytest.mark.question("select", points=2)
def test_select_fields(student, some_people):
    """The answers remain, for rows with and without the label."""
    what, fields = "The result of select_fields", new_table(student, "select_fields", some_people)
    diagnose.label_among_features(fields, some_people[LABEL], what)
    hint = "It is an arbitrary number, from which a model could only memorize people."
    expect.that("PERID" not in fields, "The identifier is among the fields.", hint=hint)
    answers = some_people.columns[1:-1].difference(student["METADATA"])
    for found in (fields, new_table(student, "select_fields", some_people.drop(columns=LABEL))):
        left = ", ".join(map(str, found.columns.difference(answers, sort=False)))
        expect.that(not left, f"{what} has columns that do not belong.", actual=left)
        expect.columns(found, answers, what)
        expect.close(found[answers], some_people[answers], what)


@pytest.mark.question("recode", points=3)
def test_recode(student, survey, rng):
    """Non-answers become 0 everywhere, and 2 becomes 0 only where it means no."""
    names, yes_no = survey.columns[1:-1].drop(student["METADATA"]), student["YES_NO"]
    codes = {n: np.resize([*NO_ANSWER, 1, 2, *survey[n].unique()], 40) for n in names}
    given = pd.DataFrame({name: rng.permutation(codes[name]) for name in names})
    recoded = new_table(student, "recode", given)
    expect.columns(recoded, names, "The result of recode")
    expect.no_missing(recoded, "The result of recode")
    for name in names:
        for code, new in zip(given[name], recoded[name], strict=True):
            if code in NO_ANSWER:
                wanted, problem = 0, "A no-answer code does not become 0."
            elif code == 2 and name in yes_no:
                wanted, problem = 0, "2 does not become 0 in a field where it means no."
            else:
                wanted, problem = code, "A real answer is changed."
            expect.that(new == wanted, problem, actual=f"{code} becomes {new} in {name}")


@pytest.mark.question("standardize", points=2)
def test_standardize(student):
    """The training rows get mean 0 and standard deviation 1, and other rows the same treatment."""

    def before_and_after(standardize, recode, select_fields, rows):
        fields = recode(select_fields(notebook[rows].copy()))  # noqa: F821
        return fields.copy(), standardize(fields)

    steps = [student.handle(name) for name in ("standardize", "recode", "select_fields")]
    parts = [student.apply(before_and_after, *steps, f"{p}_rows") for p in ("train", "validation")]
    for raw, scaled in parts:
        expect.shape(scaled, (len(raw), len(NUMERIC)), "The result of standardize")
    raw, scaled = zip(*parts, strict=True)
    diagnose.scaler_fitted_on_test(*scaled)
    train = np.asarray(scaled[0], dtype=float)
    expect.close(train.mean(axis=0), [0, 0], "The pair of training means", atol=0.002)
    expect.close(train.std(axis=0), [1, 1], "The pair of training spreads", atol=0.002)
    likeness = np.corrcoef(pd.concat(raw)[NUMERIC].T, np.vstack(scaled).astype(float).T)[:2, 2:]
    summary = "standardize does not give each NUMERIC field one shift and scale for all rows."
    expect.that((likeness.max(axis=1) > 1 - 1e-6).all(), summary)


def one_hot_of(student, rows, width, hints):
    """`hints` has one for each wrong width that shows its cause."""
    is_sparse = student.apply(lambda f, x: hasattr(f(x), "tocsr"), student.handle("one_hot"), rows)
    expect.that(not is_sparse, "one_hot returns a sparse matrix, not an array or a DataFrame.")
    encoded, what = student.call("one_hot", rows), "The result of one_hot"
    expect.shape(encoded, (len(rows), None), what)
    expect.shape(encoded, (len(rows), width), what, hint=hints.get(np.shape(encoded)[1], ""))
    expect.that(np.isin(encoded, (0, 1)).all(), f"{what} should hold only zeros and ones.")
    return np.asarray(encoded, dtype=float)


@pytest.mark.question("one_hot", points=2)
def test_one_hot(student):
    """Each value of each category has a column."""
    fields = student.frame("train_fields")
    categories = fields.drop(columns=NUMERIC)
    width, count = int(categories.nunique().sum()), categories.shape[1]
    expect.that(width < 1_000, "A field of train_fields has too many values to be a category.")
    hints = {
        width - count: "There is one column too few for each field. Keep every value's column.",
        width + len(NUMERIC): "There are two columns too many. Leave out the NUMERIC fields.",
        count: "There is one column for each field, not one for each of its values.",
    }
    shows_a_value = ~categories.apply(pd.Series.duplicated).all(axis=1)
    encoded = one_hot_of(student, fields[shows_a_value], width, hints)
    codes = categories[shows_a_value].to_numpy()
    # Whatever the order of the columns, two people share a 1 for each answer that they share.
    is_right = (encoded @ encoded.T == (codes[:, None] == codes).sum(axis=2)).all()
    expect.that(is_right, "one_hot does not give each value of each field a column of its own.")


@pytest.mark.question("one_hot", points=2, requires="test_one_hot")
def test_same_columns(student):
    """A few rows get the same columns, even with a value that is new."""
    fields = student.frame("train_fields")
    width, own = (int(part.drop(columns=NUMERIC).nunique().sum()) for part in (fields, fields[:3]))
    hints = {own: "Learn the values once, from train_fields, not from the rows that you are given."}
    usual = one_hot_of(student, fields[:3], width, hints)
    lost = usual - one_hot_of(student, fields[:3].assign(COUTYP2=7), width, {})
    summary = "A new value should get 0 in all of its field's columns, and change nothing else."
    expect.that((lost >= 0).all() and (lost.sum(axis=1) == 1).all(), summary)


def right_mcc(student, counts, summary):
    def result(mcc, truth, predicted):
        try:
            return mcc(truth, predicted)
        except ZeroDivisionError:
            return "a ZeroDivisionError"

    labels = [np.repeat(pattern, counts) for pattern in ([1, 0, 1, 0], [1, 1, 0, 0])]
    found = student.apply(result, student.handle("mcc"), *labels)
    actual = "{} for TP = {}, FP = {}, FN = {} and TN = {}".format(found, *counts)
    expect.that(found == pytest.approx(metrics.mcc(*labels), abs=1e-3), summary, actual=actual)


@pytest.mark.question("mcc", points=2)
def test_mcc(student, rng):
    """mcc follows the formula."""
    for counts in [(2, 0, 0, 3), (0, 3, 2, 0), *rng.integers(1, 60, size=(20, 4))]:
        right_mcc(student, counts, "mcc does not give the value of the formula.")


@pytest.mark.question("mcc", points=1, requires="test_mcc")
def test_mcc_of_a_constant(student):
    """Flagging nobody, or everybody, scores 0."""
    for counts in [(0, 0, 2, 8), (2, 8, 0, 0)]:
        right_mcc(student, counts, "mcc does not return 0 when the denominator is 0.")


@pytest.mark.question("class_weight", points=2)
def test_flag_weight(student):
    """Both classes have the same total weight."""

    def class_totals(weight):
        labels = notebook["train_rows"]["flag"]  # noqa: F821
        return labels.map({0: 1, 1: weight}).groupby(labels).sum().tolist()

    weight = student.number("flag_weight")
    expect.that(weight > 1, "Flagged people are rare, so their weight must be above 1.")
    is_balanced = np.isclose(*student.apply(class_totals, weight)[::-1], rtol=0.01)
    expect.that(is_balanced, "All flagged people should weigh as much as all unflagged people.")


@pytest.mark.question("loss", points=3)
def test_loss(student):
    """The loss takes logits, and a flagged person counts flag_weight times."""
    loss, labels = diagnose.get_loss(student, "loss_function"), [[1.0], [0.0]]
    diagnose.unfit_loss(loss, "binary", "loss_function")
    takes_logits = diagnose.loss_input(loss) == "logit"
    expect.that(takes_logits, "This loss expects probabilities.", hint="The network gives logits.")
    miss = diagnose.loss_value(loss, [[-2.0], [-12.0]], labels)
    if diagnose.loss_value(loss, [[-2.0], [-12.0]] * 2, labels * 2) < 1.5 * miss:  # a sum will do
        diagnose.unaveraged_loss(loss, "loss_function")
    ratio = miss / max(diagnose.loss_value(loss, [[12.0], [2.0]], labels), 1e-9)
    hint = "The weight must apply to the positive class alone."
    expect.that(abs(ratio - 1) > 0.01, "A miss costs the same as a false alarm.", hint=hint)
    what = "The cost of a miss, divided by that of a false alarm,"
    expect.close(ratio, student.number("flag_weight"), what, rtol=0.01)


@pytest.mark.question("network", points=2)
def test_network(student):
    """The network has hidden layers of 128 and 64 units, and gives one logit."""
    rows, model = np.random.RandomState(0).normal(size=(8, 20)), student.call("build_network", 20)
    diagnose.wrong_architecture(model, rows, widths=[128, 64, 1], activation="ReLU")
    expect.shape(model(rows), (8, 1), "The network's output")
    diagnose.shared_weights(model, student.call("build_network", 20), "The network")


@pytest.mark.question("network", points=1)
def test_optimizer(student):
    """The optimizer is RMSprop, with the learning rate that it is given."""

    def settings(make_optimizer):
        import torch

        optimizer = make_optimizer(torch.nn.Linear(2, 1), 0.0123)
        return type(optimizer).__name__, getattr(optimizer, "defaults", {}).get("lr")

    kind, rate = student.apply(settings, student.handle("make_optimizer"))
    expect.equal(kind, "RMSprop", "The kind of optimizer")
    expect.equal(rate, 0.0123, "The optimizer's learning rate", hint="Pass learning_rate on to it.")


@pytest.mark.question("step", points=3)
def test_train_step(student):
    """Each step moves the weights against the gradient of its own batch's loss."""

    def without_clipping(step):  # the question allows a step to clip its gradients
        from unittest import mock

        clips = dict.fromkeys(["clip_grad_norm_", "clip_grad_value_"], mock.Mock(return_value=0.0))
        patch = mock.patch.multiple("torch.nn.utils", **clips)
        return patch(lambda *arguments: step(*arguments))

    step = student.apply(without_clipping, student.handle("train_step"))
    loss = diagnose.get_loss(student, "loss_function")
    diagnose.wrong_update(step, "model, optimizer, x, y", "train_step", loss=loss)


def uses(function, model, rows):
    """Runs in the notebook. Whether the function calls any method of the model."""
    import sys

    seen = set()
    sys.setprofile(lambda frame, *_: seen.add(frame.f_locals.get("self") is model))
    try:
        function(rows)
    finally:
        sys.setprofile(None)
    return True in seen


def scores_from(student, name, model, people):
    """The function's scores, which must come from the model and not from a table of labels."""
    rows = people.drop(columns=LABEL)
    scores = student.predict(name, rows)
    is_used = student.apply(uses, student.handle(name), student.handle(model), rows[:10])
    expect.that(is_used, f"{name} does not use {model}.")
    return scores


def sensible_scores(student, name, model, people):
    diagnose.untrained_weights(student.handle(model), model)
    scores = scores_from(student, name, model, people)
    diagnose.constant_prediction(scores, name)
    expect.probabilities(scores, f"The result of {name}")
    diagnose.reversed_labels(people[LABEL], scores, name)


def ranks_validation_rows(student, name, model):
    def auc(rows):
        return metrics.auc(rows[LABEL], scores_from(student, name, model, rows))

    found = auc(student.frame("validation_rows"))
    if found > 0.98:  # more than the answers can tell about a person who is new
        summary = f"{name} knows the validation rows as well as the training rows."
        is_new = found < auc(student.frame("train_rows")) - 0.005
        expect.that(is_new, summary, hint="A model must learn from the training rows alone.")
    expect.metric(found, full=0.93, zero=0.8)


@pytest.mark.question("tune", points=1)
def test_budget(student):
    """Training is within the budget."""
    expect.training_budget(student, epochs=40, smallest_batch=128)


@pytest.mark.question("tune", points=1)
def test_predict_score(student, some_people):
    """Each person gets a score from 0 to 1, whoever else is in the rows."""
    diagnose.diverged_weights(student.handle("network"), "network")
    sensible_scores(student, "predict_score", "network", some_people)
    expect.row_by_row(student, "predict_score", some_people.drop(columns=LABEL))


@pytest.mark.question("tune", points=2, requires="test_predict_score")
def test_network_ranks_people(student):
    """The network ranks the validation rows well."""
    ranks_validation_rows(student, "predict_score", "network")


@pytest.mark.question("smooth", points=2)
def test_smooth(student, rng):
    """Each value follows from the one before, as the formula says."""
    cases = [(rng.random(size).tolist(), rng.uniform(0.55, 0.95)) for size in range(3, 23)]
    results = student.apply(lambda f, each: [f(*c) for c in each], student.handle("smooth"), cases)
    for (points, factor), result in zip(cases, results, strict=True):
        expect.shape(result, [len(points)], "The result of smooth")
        averages, hint = np.asarray(result, dtype=float), ""
        expect.close(averages[0], points[0], "The first value of smooth")
        gaps, to_average = averages[1:] - points[1:], averages[:-1] - points[1:]
        if np.allclose(gaps, (1 - factor) * to_average, atol=1e-4):
            hint = "The factor is the weight of the past, not of the new point."
        elif np.allclose(gaps, -factor * np.diff(points), atol=1e-4):
            hint = "Build on the previous average, not the previous point."
        is_right = np.allclose(gaps, factor * to_average, atol=1e-4)
        expect.that(is_right, "smooth does not follow the formula.", hint=hint)


@pytest.mark.question("threshold", points=2)
def test_threshold(student):
    """No other threshold is clearly better on the validation rows, and its MCC is reported."""
    expect.between(student["threshold"], 0, 1, "threshold")
    rows = student.frame("validation_rows")
    scores = student.predict("predict_score", rows.drop(columns=LABEL))
    diagnose.constant_prediction(scores, "predict_score")
    chosen = metrics.mcc(rows[LABEL], scores > student.number("threshold"))
    best = max(metrics.mcc(rows[LABEL], scores > cut) for cut in np.linspace(0.1, 0.9, 9))
    summary = "Another threshold gives a clearly higher MCC on the validation rows."
    expect.that(chosen >= best - 0.02, summary, actual=f"{chosen:.3f}, against {best:.3f}")
    diagnose.unreached_metric(student["validation_mcc"], chosen, "validation_mcc", tolerance=0.01)


@pytest.mark.question("threshold", points=1)
def test_predict_flag(student, some_people):
    """predict_flag applies the threshold to the scores."""
    rows = some_people.drop(columns=LABEL)
    flags, scores = (student.predict(name, rows) for name in ("predict_flag", "predict_score"))
    expect.that(np.isin(flags, (0, 1)).all(), "predict_flag should return only zeros and ones.")
    diagnose.reversed_labels(some_people[LABEL], flags, "predict_flag")
    margin = (scores - student.number("threshold")) * np.where(flags, 1, -1)
    expect.that((margin > -1e-4).all(), "predict_flag does not use your threshold.")


@pytest.mark.question("submission", points=2)
def test_predictions_file(student, data):
    """predictions.csv gives each unlabelled person their predicted flag."""
    name, people = "predictions.csv", data("unlabelled.csv")
    try:
        table = pd.read_csv(io.BytesIO(student.file(name)))
    except ValueError:
        expect.fail(f"{name} cannot be read as a CSV file.")
    hint = "Leave out the DataFrame's index." if "Unnamed: 0" in table else ""
    expect.columns(table, ["PERID", LABEL], name, only=True, hint=hint)
    expect.rows(table, len(people), name)
    expect.that(set(table["PERID"]) == set(people["PERID"]), f"{name} lists the wrong people.")
    is_binary = table[LABEL].dtype != bool and table[LABEL].isin((0, 1)).all()
    expect.that(is_binary, "The flag column should hold only 0 and 1.")
    written = table.set_index("PERID")[LABEL][people["PERID"]].to_numpy()
    agreement = np.mean(written == student.predict("predict_flag", people))
    expect.that(agreement > 0.999, f"{name} does not hold the results of predict_flag.")
    expect.that(written.min() < written.max(), f"{name} gives everybody the same flag.")


@pytest.mark.question("boosting", points=1)
def test_boosted_score(student, some_people):
    """The booster is fitted, and each person gets a score from 0 to 1."""
    model = diagnose.describe(student.handle("booster"), what="booster")
    others = {"Linear", "RandomForestClassifier", "DecisionTreeClassifier", "LogisticRegression"}
    expect.that(not others & {model.kind, *model.kinds}, "booster is not a boosted model.")
    sensible_scores(student, "boosted_score", "booster", some_people)


@pytest.mark.question("boosting", points=1, requires="test_boosted_score")
def test_booster_ranks_people(student):
    """The booster ranks the validation rows well."""
    ranks_validation_rows(student, "boosted_score", "booster")


@pytest.mark.question("ensemble", points=3)
def test_ensemble(student, some_people):
    """ensemble_score is the mean score of three to five different, trained networks."""
    members = student["members"]
    expect.that(isinstance(members, list | tuple), "members should be a list of networks.")
    expect.between(len(members), 3, 5, "The number of members")
    rows = some_people.drop(columns=LABEL)
    features = student.call("encode", rows)
    for member in members:
        diagnose.untrained_weights(member, "A member")
    logits = np.array([np.ravel(member(features)) for member in members], dtype=float)
    are_different = not any(np.array_equal(*pair) for pair in itertools.combinations(logits, 2))
    expect.that(are_different, "Two members are the same network.")
    found, each = student.predict("ensemble_score", rows), (1 + np.tanh(logits / 2)) / 2
    hint, of_logits = "", (logits.mean(axis=0), (1 + np.tanh(logits.mean(axis=0) / 2)) / 2)
    if any(np.allclose(found, mistaken, atol=1e-4) for mistaken in of_logits):
        hint = "It averages their logits. Turn each into a score first."
    is_mean = np.allclose(found, each.mean(axis=0), atol=1e-3)
    expect.that(is_mean, "ensemble_score is not the mean of the members' scores.", hint=hint)


@pytest.mark.question("audit", points=3)
def test_rule(student, survey):
    """Two fields rule out most people, and nobody who is flagged."""
    fields = student["rule_fields"]
    is_pair = isinstance(fields, list | tuple) and len(fields) == 2
    is_pair = is_pair and len(set(map(str, fields)) & set(AUDITED)) == 2
    expect.that(is_pair, "rule_fields should be a list of two different names from the table.")
    survey = survey.sample(frac=1, random_state=0, ignore_index=True)
    kept = student.predict("rule", survey[list(fields)])
    expect.that(np.isin(kept, (0, 1)).all(), "rule should return only zeros and ones.")
    diagnose.reversed_labels(survey[LABEL], kept, "rule")
    missed = survey[list(fields)][(kept == 0) & (survey[LABEL] == 1)]
    gave_no_answer = missed.isin(NO_ANSWER).any(axis=1).all()
    hint = "Each has a no-answer code. Those are groups of their own." if gave_no_answer else ""
    summary = "The rule rules out people who are flagged."
    expect.that(missed.empty, summary, actual=f"{len(missed)} of them", hint=hint)
    could_stay = [survey.groupby(field)[LABEL].transform("max") for field in fields]
    hint = "Another pair of fields has larger groups with no flag."
    if np.minimum(*could_stay).mean() < 0.3:
        hint = "These fields can do it. Being in an unflagged group of either field is enough."
    summary = "The rule rules out too few people."
    expect.that(kept.mean() < 0.3, summary, actual=f"{1 - kept.mean():.0%}", hint=hint)
